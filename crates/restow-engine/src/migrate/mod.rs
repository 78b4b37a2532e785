//! Running operations on one record.

mod edges;
mod operate;
mod preserve;
mod rename;

pub(crate) use operate::{Address, Fate, Operator, deposit};
pub(crate) use preserve::Preserved;
pub(crate) use rename::{Delivery, Handover};
