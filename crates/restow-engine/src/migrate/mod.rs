//! Running operations on one record.

mod edges;
mod operate;
mod preserve;

pub(crate) use operate::{Delivery, Fate, Operator, deposit};
pub(crate) use preserve::Preserved;
