// Ordinary Rust: formats, parses and evaluates expressions, with trait objects, a B-tree and a sort.
use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

trait Expression {
    fn evaluate(&self) -> u64;
}

struct Number(u64);

struct Operation {
    operator: char,
    left: Box<dyn Expression>,
    right: Box<dyn Expression>,
}

impl Expression for Number {
    fn evaluate(&self) -> u64 {
        self.0
    }
}

impl Expression for Operation {
    fn evaluate(&self) -> u64 {
        let (left, right) = (self.left.evaluate(), self.right.evaluate());
        match self.operator {
            '+' => left.wrapping_add(right),
            '-' => left.wrapping_sub(right),
            _ => left.wrapping_mul(right),
        }
    }
}

fn parse(text: &mut Peekable<Chars>) -> Option<Box<dyn Expression>> {
    if text.next_if_eq(&'(').is_none() {
        let digits: String = std::iter::from_fn(|| text.next_if(char::is_ascii_digit)).collect();
        return Some(Box::new(Number(digits.parse().ok()?)));
    }
    let (left, operator, right) = (parse(text)?, text.next()?, parse(text)?);
    text.next_if_eq(&')')?;
    Some(Box::new(Operation { operator, left, right }))
}

fn invent(seed: &mut u32, depth: u32) -> String {
    *seed = seed.wrapping_mul(1103515245).wrapping_add(12345);
    let random = *seed as usize >> 16;
    if depth == 0 || random % 5 == 0 {
        return (random % 1000).to_string();
    }
    let operator = ['+', '-', '*'][random % 3];
    format!("({}{operator}{})", invent(seed, depth - 1), invent(seed, depth - 1))
}

fn main() {
    let count: u32 = std::env::args().nth(1).and_then(|word| word.parse().ok()).expect("a count");
    let mut seed = 1;
    let mut frequencies = BTreeMap::new();
    for _ in 0..count {
        let text = invent(&mut seed, 6);
        let value = parse(&mut text.chars().peekable()).expect("an expression").evaluate();
        *frequencies.entry(value % 10007).or_insert(0u32) += 1;
    }
    let mut ranking: Vec<_> = frequencies.into_iter().collect();
    ranking.sort_by_key(|&(_, frequency)| frequency);
    println!("{:?}", ranking.last());
}
