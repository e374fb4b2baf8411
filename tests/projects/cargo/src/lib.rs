/// ```
/// assert_eq!(greeter::greet("you"), "Hello, you");
/// ```
#[inline(never)]
pub fn greet(name: &str) -> String {
    format!("{}, {name}", if cfg!(formal) { "Good day" } else { "Hello" })
}

#[test]
fn greets() {
    assert!(greet("you").ends_with("you"));
}
