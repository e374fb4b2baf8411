fn main() {
    for name in std::env::args().skip(1) {
        if name == "nobody" {
            std::process::exit(3);
        }
        println!("{}", greeter::greet(&name));
    }
}

#[test]
fn greets_twice() {
    assert_ne!(greeter::greet("one"), greeter::greet("two"));
}
