// tasks KIND COUNT: makes COUNT futures, on an executor that keeps 1,000 tasks alive.
//   requests: each task parses a request and formats an answer.    bare: the futures do nothing but wait once.
use std::collections::VecDeque;
use std::future::{poll_fn, Future};
use std::hint::black_box;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

type Task<T> = Pin<Box<dyn Future<Output = T>>>;

const LIVE_TASKS: usize = 1000;

fn turn() -> impl Future<Output = ()> {
    let mut has_waited = false;
    poll_fn(move |_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending })
}

async fn query(key: usize) -> usize {
    turn().await;
    key * 2
}

async fn bare(id: usize) {
    black_box(black_box(Box::pin(query(id)) as Task<_>).await);
}

async fn request(id: usize) {
    let text = format!("GET /item/{id} HTTP/1.1\r\nHost: shop\r\nAccept: text/plain\r\n");
    let words: Vec<String> = text.split_whitespace().map(str::to_lowercase).collect();
    let key = words[1].rsplit('/').next().unwrap().parse().unwrap();
    let row = black_box(Box::pin(query(key)) as Task<_>).await;
    black_box(format!("HTTP/1.1 200 OK\r\nServer: {}\r\n\r\n{row}", words[4]));
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut ids = 0..arguments[2].parse::<usize>().unwrap() / 2;
    let mut tasks: VecDeque<Task<()>> = VecDeque::new();
    loop {
        for id in ids.by_ref().take(LIVE_TASKS - tasks.len()) {
            tasks.push_back(if arguments[1] == "bare" { Box::pin(bare(id)) } else { Box::pin(request(id)) });
        }
        let Some(mut task) = tasks.pop_front() else { return };
        if task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tasks.push_back(task);
        }
    }
}
