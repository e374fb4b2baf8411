// RUSTC_BOOTSTRAP=1 rustc -g -Z instrument-mcount hello.rs && tracer ./hello

fn fibonacci(n: u32) -> u32 {
    if n < 2 {
        n
    } else {
        fibonacci(n - 1) + fibonacci(n - 2)
    }
}

fn greet(name: &str) {
    println!("Hello, {name}: {}", fibonacci(2));
}

fn main() {
    greet("world");
}
