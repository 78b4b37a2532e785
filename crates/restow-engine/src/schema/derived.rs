//! Fields that are computed from the rest of a record.

use restow_document::Text;

use crate::expr::Expr;
use crate::plan::Position;
use crate::signing::{Algorithm, Encoding};

/// A field that is checked on every read and recomputed on every write.
#[derive(Clone)]
pub struct Derived {
    /// The field.
    pub field: Vec<Text>,
    /// Where this is false, the field is not derived.
    pub condition: Option<Expr>,
    /// How its value comes about.
    pub recipe: Recipe,
    /// Where it goes when it is created.
    pub position: Position,
}

/// How a derived value comes about.
#[derive(Clone)]
pub enum Recipe {
    /// By an expression.
    Compute {
        /// The value that is written.
        value: Expr,
        /// Other values that a stored record may have.
        accept: Vec<Expr>,
    },
    /// By signing.
    Sign(Signing),
}

/// How a signature is made.
#[derive(Clone)]
pub struct Signing {
    /// The algorithm.
    pub algorithm: Algorithm,
    /// How the signature is written.
    pub encoding: Encoding,
    /// Gives the signer's name.
    pub signer: Expr,
    /// Gives the text that is signed.
    pub message: Expr,
    /// What happens when it must be made again and the signer's key is not held.
    pub without_key: WithoutKey,
}

/// What becomes of a signature that cannot be made again.
#[derive(Clone, PartialEq)]
pub enum WithoutKey {
    /// These fields are removed, and the record goes unsigned.
    Remove(Vec<Vec<Text>>),
    /// The record is only a co-signature of another, and is dropped.
    Drop,
}

/// How records that arrive at one key become one.
#[derive(Clone)]
pub struct Merge {
    /// Must agree.
    pub same: Expr,
    /// The record with the least result survives.
    pub first: Option<Expr>,
}

impl Derived {
    /// How it is signed, if it is a signature.
    pub fn signing(&self) -> Option<&Signing> {
        match &self.recipe {
            Recipe::Sign(signing) => Some(signing),
            Recipe::Compute { .. } => None,
        }
    }

    /// Whether it is a detached co-signature.
    pub fn is_cosignature(&self) -> bool {
        self.signing().is_some_and(|signing| signing.without_key == WithoutKey::Drop)
    }
}
