//! YAML.

mod alias;
mod block;
mod flow;
mod fresh;
mod gap;
mod read;
mod resolve;
mod scalar;
mod template;
mod write;

pub(crate) use alias::{count_tags, own_tag};
pub(crate) use scalar::is_plain_string;
pub(crate) use template::read;
pub(crate) use write::{Habits, create, rewrite};
