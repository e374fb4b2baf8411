// The waits of Rust's standard library. In each scene, a thread named "holder" keeps the main thread waiting.
// The last one never ends.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, RwLock};
use std::{fs, path::Path, process, thread, time::Duration};

static PLAIN: Mutex<u64> = Mutex::new(0);
static GUARD: Mutex<u8> = Mutex::new(0);
static TABLE: RwLock<u64> = RwLock::new(0);
static LEFT: Mutex<()> = Mutex::new(());
static RIGHT: Mutex<()> = Mutex::new(());
static READY: Condvar = Condvar::new();
static IS_STALLING: AtomicBool = AtomicBool::new(false);
static IS_ABOUT_TO_WAIT: AtomicBool = AtomicBool::new(false);

fn wait_for_flag(flag: &AtomicBool) {
    while !flag.swap(false, SeqCst) {
        thread::sleep(Duration::from_micros(200));
    }
}

fn wait_until_asleep(task: &Path) {
    let mut asleep = 0;
    while asleep < 5 {
        thread::sleep(Duration::from_millis(1));
        asleep = if fs::read_to_string(task.join("stat")).unwrap().contains(") S ") { asleep + 1 } else { 0 };
    }
}

#[inline(never)]
fn stall() {
    IS_STALLING.store(true, SeqCst);
    wait_for_flag(&IS_ABOUT_TO_WAIT);
    wait_until_asleep(format!("/proc/self/task/{}", process::id()).as_ref());
}

fn scene(hold: fn(), wait: fn()) {
    let holder = thread::Builder::new().name("holder".into()).spawn(hold).unwrap();
    wait_for_flag(&IS_STALLING);
    IS_ABOUT_TO_WAIT.store(true, SeqCst);
    wait();
    holder.join().unwrap();
}

#[inline(never)]
fn hold_mutex() {
    let _guard = PLAIN.lock();
    stall();
}

#[inline(never)]
fn wait_mutex() {
    *PLAIN.lock().unwrap() += 1;
}

#[inline(never)]
fn hold_writing() {
    let _guard = TABLE.write();
    stall();
}

#[inline(never)]
fn wait_writing() {
    assert!(*TABLE.read().unwrap() == 0);
}

#[inline(never)]
fn hold_condition() {
    stall();
    *GUARD.lock().unwrap() = 1;
    READY.notify_one();
    thread::yield_now();
}

#[inline(never)]
fn wait_condition() {
    assert!(*READY.wait(GUARD.lock().unwrap()).unwrap() == 1);
}

#[inline(never)]
fn hold_deadlock() {
    let _right = RIGHT.lock();
    stall();
    let holder = Path::new("/proc").join(fs::read_link("/proc/thread-self").unwrap());
    thread::spawn(move || {
        wait_until_asleep(&holder);
        thread::sleep(Duration::from_millis(200));
        process::exit(0);
    });
    let _left = LEFT.lock();
}

#[inline(never)]
fn wait_deadlock() {
    let _left = LEFT.lock();
    let _right = RIGHT.lock();
}

fn main() {
    scene(hold_mutex, wait_mutex);
    scene(hold_writing, wait_writing);
    scene(hold_condition, wait_condition);
    scene(hold_deadlock, wait_deadlock);
}
