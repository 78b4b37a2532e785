//! Cargo would not otherwise notice a file that is added to a preset.

fn main() {
    println!("cargo::rerun-if-changed=presets");
}
