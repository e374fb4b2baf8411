fn main() {
    assert!(std::env::var("RUSTC_BOOTSTRAP").is_err(), "this would pass for nightly Rust");
    println!("cargo:rustc-check-cfg=cfg(formal)");
}
