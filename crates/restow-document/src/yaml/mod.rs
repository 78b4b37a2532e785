//! YAML.

mod read;
mod resolve;
mod template;

pub(crate) use template::read;
