// Answers 20 requests on a small executor. Request 7 waits for a slow query, and request 13 blocks the executor.
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

/// Tells the executor when to poll it again.
struct Timer(Instant);

thread_local!(static WAKE_AT: std::cell::Cell<Instant> = Instant::now().into());

impl Future for Timer {
    type Output = ();
    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        if WAKE_AT.replace(self.0) == self.0 { Poll::Ready(()) } else { Poll::Pending }
    }
}

async fn query(id: u32) -> u32 {
    let delay = Duration::from_millis(if id == 7 { 300 } else { 2 });
    Timer(Instant::now() + delay).await;
    id * 2
}

fn load_config(id: u32) -> u32 {
    if id == 13 {
        std::thread::sleep(Duration::from_millis(150));
    }
    id
}

async fn handle_request(id: u32) -> u32 {
    query(id).await + load_config(id)
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = Box::pin(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => return answer,
            Poll::Pending => std::thread::sleep(WAKE_AT.get() - Instant::now()),
        }
    }
}

fn main() {
    let sum: u32 = (0..20).map(|id| block_on(handle_request(id))).sum();
    println!("sum {sum}");
}
