fn main() {
    // A new migration file must be embedded too.
    println!("cargo::rerun-if-changed=store");
}
