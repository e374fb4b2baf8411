// A panic that drops a value on its way, and is caught. The later rounds take the runtime's fast path.
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropped");
    }
}

fn fail() {
    let _guard = Guard;
    panic!("on purpose");
}

fn main() {
    for _ in 0..3 {
        assert!(std::panic::catch_unwind(fail).is_err());
        println!("caught");
    }
}
