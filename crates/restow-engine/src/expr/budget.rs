//! What one evaluation may spend.
//!
//! The account is thread-local because jaq's value traits, such as `Add` and `FromIterator`, take no context. Once a
//! limit is passed, every further request fails and the result is discarded, so `try` cannot hide it.

use std::cell::{Cell, RefCell};

use restow_document::{Data, Entry, Value};

const STEPS: u64 = 20_000_000;
const BYTES: u64 = 512 << 20;
/// What each node and each byte of text that the evaluation was given adds to the above.
const PER_NODE: Allowance = Allowance { steps: 256, bytes: 1024 };
const PER_TEXT_BYTE: Allowance = Allowance { steps: 32, bytes: 128 };
/// Reading or copying this many bytes counts as one step.
const BYTES_PER_STEP: usize = 64;

pub(super) const MAX_CALLS: usize = 4096;
pub(super) const MAX_NESTING: usize = 256;
pub(super) const MAX_TEXT: usize = 256 << 20;
pub(super) const MAX_TOKENS: usize = 20_000;

/// Generous bounds on the stack that one level of an expression takes, and that a built-in function takes.
pub(super) const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 24 << 10 } else { 4 << 10 };
pub(super) const STACK_BASE: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Limit {
    #[error("the expression passed the limit on steps")]
    Steps,
    #[error("the expression passed the limit on memory")]
    Memory,
    #[error("the expression passed the limit on depth of {MAX_CALLS} nested calls")]
    Calls,
    #[error("the expression passed the limit on nesting of {MAX_NESTING} levels")]
    Nesting,
    #[error("the expression passed the limit on length of {MAX_TOKENS} words and symbols")]
    Length,
    #[error("a regular expression passed the limit on backtracking")]
    Backtracking,
}

#[derive(Clone, Copy)]
struct Allowance {
    steps: u64,
    bytes: u64,
}

#[derive(Clone, Copy)]
struct State {
    calls: usize,
    followed: usize,
    /// The stack that must be free wherever calls nest.
    reserve: usize,
    passed: Option<Limit>,
}

thread_local! {
    static STEPS_LEFT: Cell<u64> = const { Cell::new(0) };
    static BYTES_LEFT: Cell<u64> = const { Cell::new(0) };
    static STATE: Cell<State> = const { Cell::new(State { calls: 0, followed: 0, reserve: 0, passed: None }) };
    /// Given values whose size is not yet credited. Measuring waits until the account is empty, which is rare.
    static UNCREDITED: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// A whole account. Dropping it puts it back, as `follow` may start one evaluation inside another.
struct Suspended(Allowance, State, Vec<Value>);

impl Drop for Suspended {
    fn drop(&mut self) {
        STEPS_LEFT.set(self.0.steps);
        BYTES_LEFT.set(self.0.bytes);
        STATE.set(self.1);
        UNCREDITED.set(std::mem::take(&mut self.2));
    }
}

/// Runs an expression `height` levels high on a new account, which grows with the size of `given`.
pub(super) fn within<T>(given: Vec<Value>, height: usize, run: impl FnOnce() -> T) -> Result<T, Limit> {
    // Between two checks of the stack lie at most one definition and one argument.
    let reserve = STACK_BASE + 2 * height * STACK_PER_LEVEL;
    let _outer = Suspended(
        Allowance { steps: STEPS_LEFT.replace(STEPS), bytes: BYTES_LEFT.replace(BYTES) },
        STATE.replace(State { calls: 0, followed: 0, reserve, passed: None }),
        UNCREDITED.replace(given),
    );
    let result = stacker::maybe_grow(reserve + reserve / 2, reserve * 4, run);
    check().map(|()| result)
}

/// Fails if a limit has been passed.
pub(super) fn check() -> Result<(), Limit> {
    STATE.get().passed.map_or(Ok(()), Err)
}

/// Ends the evaluation.
pub(super) fn pass(limit: Limit) -> Limit {
    let state = STATE.get();
    STATE.set(State { passed: state.passed.or(Some(limit)), ..state });
    STEPS_LEFT.set(0);
    BYTES_LEFT.set(0);
    limit
}

#[inline]
pub(super) fn steps(count: usize) -> Result<(), Limit> {
    spend(&STEPS_LEFT, count, Limit::Steps)
}

/// Pays for reading text.
pub(super) fn scan(bytes: usize) -> Result<(), Limit> {
    steps(bytes / BYTES_PER_STEP)
}

/// Pays for new memory. Nothing is refunded, so the total also bounds what is held at once.
pub(super) fn bytes(count: usize) -> Result<(), Limit> {
    spend(&BYTES_LEFT, count, Limit::Memory)
}

/// Pays for items of a list or entries of a mapping.
pub(super) fn items(count: usize) -> Result<(), Limit> {
    bytes(count.saturating_mul(size_of::<Entry>()))
}

/// Refuses a string that no document could hold, before it is made.
pub(super) fn fits_text(length: usize) -> Result<(), Limit> {
    if length > MAX_TEXT { Err(pass(Limit::Memory)) } else { Ok(()) }
}

#[inline]
fn spend(account: &'static std::thread::LocalKey<Cell<u64>>, count: usize, limit: Limit) -> Result<(), Limit> {
    loop {
        if let Some(left) = account.get().checked_sub(count as u64) {
            account.set(left);
            return Ok(());
        }
        refill(limit)?;
    }
}

#[cold]
fn refill(limit: Limit) -> Result<(), Limit> {
    check()?;
    let mut size = Size::default();
    size.add(&UNCREDITED.with_borrow_mut(Vec::pop).ok_or_else(|| pass(limit))?, 0, &|_, _| Ok(()))?;
    let (nodes, text) = (size.nodes as u64, size.text as u64);
    STEPS_LEFT.set(STEPS_LEFT.get() + nodes * PER_NODE.steps + text * PER_TEXT_BYTE.steps);
    BYTES_LEFT.set(BYTES_LEFT.get() + nodes * PER_NODE.bytes + text * PER_TEXT_BYTE.bytes);
    Ok(())
}

/// Raises the budget for a record that `follow` brought in. Only the first few count, or an endless loop would pay for
/// itself.
pub(super) fn credit(record: &Value) {
    const MOST: usize = 16;
    let state = STATE.get();
    if state.followed < MOST {
        STATE.set(State { followed: state.followed + 1, ..state });
        UNCREDITED.with_borrow_mut(|given| given.push(record.clone()));
    }
}

/// The size of a value when written out, which for one that shares its parts can be far more than its memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) nodes: usize,
    pub(super) text: usize,
    pub(super) nesting: usize,
}

impl Size {
    /// Measures a value and pays for reading all of it, so that a walk of it afterwards needs no checks.
    pub(super) fn of(value: &Value) -> Result<Self, Limit> {
        let mut size = Self::default();
        size.add(value, 0, &|nodes, text| steps(nodes + text / BYTES_PER_STEP))?;
        Ok(size)
    }

    /// Measures a value and pays for writing all of it out.
    pub(super) fn written(value: &Value) -> Result<Self, Limit> {
        let size = Self::of(value)?;
        bytes(size.text.saturating_add(size.nodes * 16)).map(|()| size)
    }

    fn add(
        &mut self,
        value: &Value,
        depth: usize,
        pay: &impl Fn(usize, usize) -> Result<(), Limit>,
    ) -> Result<(), Limit> {
        let text = match &value.data {
            Data::Null | Data::Bool(_) => 0,
            Data::Number(number) => number.as_str().len(),
            Data::String(text) | Data::Date(text) => text.len(),
            Data::List(items) => {
                self.nesting = self.nesting.max(depth + 1);
                items.iter().try_for_each(|item| self.add(item, depth + 1, pay))?;
                0
            }
            Data::Map(map) => {
                self.nesting = self.nesting.max(depth + 1);
                map.iter().try_for_each(|entry| self.add(&entry.value, depth + 1, pay))?;
                map.iter().map(|entry| entry.key.len()).sum()
            }
        };
        self.nodes += 1;
        self.text += text;
        pay(1, text)
    }
}

/// Runs `inner` one call deeper, with enough stack for it to reach the next such call.
pub(super) fn deeper<T>(inner: impl FnOnce() -> T) -> T {
    let State { calls, reserve, .. } = STATE.get();
    if calls >= MAX_CALLS {
        pass(Limit::Calls);
    }
    STATE.set(State { calls: calls + 1, ..STATE.get() });
    // Arguments passed down through the calls form a chain, which is dropped recursively.
    let reserve = reserve + calls * 1024;
    let result = stacker::maybe_grow(reserve, reserve * 4, inner);
    STATE.set(State { calls, ..STATE.get() });
    result
}
