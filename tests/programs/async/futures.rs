// Futures of every kind, on an executor of its own. A comment after an await names it for the tests.
use std::future::Future;
use std::hint::black_box;
use std::pin::{pin, Pin};
use std::task::{Context, Poll, Waker};

type Task<T = ()> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Keeps the optimiser from inlining the future into the one that awaits it.
#[cfg(not(debug_assertions))]
fn apart<T>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
    black_box(Box::pin(future))
}

#[cfg(debug_assertions)]
fn apart<F>(future: F) -> F {
    future
}

/// Is pending that many times.
struct Turns(u32);

impl Future for Turns {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        if black_box(self.0) == 0 {
            return Poll::Ready(());
        }
        self.0 -= 1;
        Poll::Pending
    }
}

#[inline(never)]
fn work() {
    black_box(0);
}

/// Its result goes through memory, and its state lies beyond the reach of one ARM instruction.
async fn query(turns: u32) -> [u64; 8] {
    let buffer = black_box([7u8; 5000]);
    Turns(turns).await; // query
    [black_box(&buffer)[0].into(); 8]
}

async fn step(turns: u32) {
    Turns(turns).await; // step
    work();
}

async fn handle() {
    black_box(apart(query(2)).await); // handle-query
    work();
    Turns(1).await; // handle-own
}

/// Each is at the same address as the one before it.
async fn repeat() {
    for _ in 0..3 {
        apart(step(1)).await; // repeat
    }
}

async fn both() {
    let (mut first, mut second) = (pin!(apart(step(1))), pin!(apart(step(2))));
    let mut done = [false; 2];
    let join = std::future::poll_fn(|context| {
        done[0] = done[0] || first.as_mut().poll(context).is_ready();
        done[1] = done[1] || second.as_mut().poll(context).is_ready();
        if done == [true; 2] { Poll::Ready(()) } else { Poll::Pending }
    });
    join.await; // both
}

async fn fail() {
    Turns(1).await; // fail
    std::panic::resume_unwind(Box::new(()));
}

async fn stuck() {
    apart(step(u32::MAX)).await; // stuck
}

async fn forgotten() {
    Turns(u32::MAX).await; // forgotten
}

#[inline(never)]
fn poll(task: &mut Task) -> bool {
    black_box(task).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

fn finish(mut task: Task) {
    while !poll(&mut task) {}
}

fn main() {
    let mut task: Task = Box::pin(handle());
    while !std::thread::scope(|scope| scope.spawn(|| poll(&mut task)).join().unwrap()) {}
    finish(Box::pin(repeat()));
    finish(Box::pin(both()));
    let failed = std::panic::catch_unwind(|| finish(Box::pin(fail())));
    assert!(failed.is_err());

    // The second takes the place of the first, which was in the state that it will have too.
    for _ in 0..2 {
        let mut task: Task = Box::pin(stuck());
        poll(&mut task);
    }
    task = Box::pin(forgotten());
    poll(&mut task);
    std::mem::forget(task);
}
