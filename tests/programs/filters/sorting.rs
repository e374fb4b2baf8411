// The user's functions run beneath the standard library's.
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

fn weight(number: &i32) -> i32 {
    -number
}

fn main() {
    let _guard = Guard;
    let numbers: Vec<i32> = [1, 2].iter().map(weight).collect();
    assert_eq!(numbers.len(), 2);
}
