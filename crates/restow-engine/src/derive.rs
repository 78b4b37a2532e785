//! Derived fields, file names and signatures of one record. Reading and writing share each recipe.

use restow_document::{Data, Text, Value};

use crate::Diagnostic;
use crate::bindings::{Bindings, Resolver};
use crate::canonical::{brief, short_digest};
use crate::expr::Expr;
use crate::file_path::{base_name, split_folder};
use crate::path::Path;
use crate::record::Record;
use crate::schema::{Collection, Derived, Recipe, Signing, WithoutKey};
use crate::signing::{Keyring, Verdict};
use crate::tree::Edited;

const DAMAGED: &str = "the record was changed after it was written; restore it from a good copy";

/// What a write did to a record's signatures.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Signatures {
    pub(crate) remade: bool,
    pub(crate) lost: bool,
    pub(crate) cosignature_remade: bool,
    /// The record was only a co-signature, which cannot be made again.
    pub(crate) dropped: bool,
}

impl Signatures {
    /// What two writes did together.
    pub(crate) fn and(self, later: Self) -> Self {
        Self {
            remade: self.remade || later.remade,
            lost: self.lost || later.lost,
            cosignature_remade: self.cosignature_remade || later.cosignature_remade,
            dropped: self.dropped || later.dropped,
        }
    }
}

/// Digests of the signatures of one record that are known to be valid, each with its signer and message.
///
/// A signature that has one is neither checked nor made a second time. One whose message has changed has none.
#[derive(Clone, Default)]
pub(crate) struct Proofs(Box<[Proof]>);

type Proof = [u8; 16];

impl Proofs {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, proof: Proof) {
        self.0 = [&self.0[..], &[proof]].concat().into();
    }
}

/// Computes and checks what a collection derives.
#[derive(Clone, Copy)]
pub(crate) struct Deriver<'d> {
    pub(crate) collection: &'d Collection,
    pub(crate) resolver: &'d dyn Resolver,
    pub(crate) keyring: &'d Keyring,
}

/// One signature: by whom, over what, and what the record holds now.
struct Claim {
    signer: Text,
    message: Text,
    held: Option<Value>,
}

impl Claim {
    fn proof(&self, signing: &Signing) -> Proof {
        let signature = self.held.as_ref().and_then(Value::as_str).unwrap_or_default();
        let kind = [signing.algorithm as u8, signing.encoding as u8];
        short_digest([&kind, self.signer.as_bytes(), signature.as_bytes(), self.message.as_bytes()])
    }
}

impl Deriver<'_> {
    fn bindings<'b>(&'b self, record: &'b Record<'_>, derived: &'b Derived) -> Bindings<'b> {
        Bindings::new(record, self.resolver).of_field(&derived.field)
    }

    fn applies(&self, record: &Record<'_>, derived: &Derived) -> Edited<bool> {
        self.bindings(record, derived).test(derived.condition.as_ref())
    }

    /// Whether the record is a detached co-signature.
    pub(crate) fn is_cosignature(&self, record: &Record<'_>) -> bool {
        // A condition that fails is reported when the field is checked or written.
        self.collection
            .derived
            .iter()
            .any(|derived| derived.is_cosignature() && self.applies(record, derived).unwrap_or(false))
    }

    /// Fails at the first derived value that is not what it should be. Those after it would only repeat the damage.
    pub(crate) fn verify(&self, record: &Record<'_>, proofs: &mut Proofs) -> Edited {
        self.collection.derived.iter().try_for_each(|derived| self.verify_field(record, derived, proofs))?;
        self.verify_filename(record)
    }

    /// Whether the values that need no other record are right, and the signatures are there.
    ///
    /// Those are not checked: a forged record would pass for an older one, and the migration would sign it.
    pub(crate) fn holds_alone(&self, record: &Record<'_>) -> bool {
        let holds = |derived: &Derived| match &derived.recipe {
            _ if derived.condition.as_ref().is_some_and(Expr::follows) => true,
            Recipe::Compute { value, accept } => {
                accept.iter().chain([value]).any(Expr::follows)
                    || self.verify_field(record, derived, &mut Proofs::default()).is_ok()
            }
            Recipe::Sign(_) => record.holds(&derived.field) || !self.applies(record, derived).unwrap_or(false),
        };
        self.collection.derived.iter().all(holds)
            && (self.collection.filename.as_ref().is_some_and(Expr::follows) || self.verify_filename(record).is_ok())
    }

    fn verify_field(&self, record: &Record<'_>, derived: &Derived, proofs: &mut Proofs) -> Edited {
        if !self.applies(record, derived)? {
            return Ok(());
        }
        let (bindings, field) = (self.bindings(record, derived), || Path::of(&derived.field));
        let problem = match &derived.recipe {
            Recipe::Compute { value, accept } => {
                let (held, due) = (record.get(&derived.field).unwrap_or_default(), bindings.eval(value)?);
                if is_same(&held, &due) {
                    return Ok(());
                }
                for other in accept {
                    let other = bindings.eval(other)?;
                    if is_same(&held, &other)
                        || other.as_list().is_some_and(|all| all.iter().any(|one| is_same(&held, one)))
                    {
                        return Ok(());
                    }
                }
                let message =
                    format!("`{}` is {}, but the record's content gives {}", field(), brief(&held), brief(&due));
                Diagnostic::new("derived-mismatch", message).with_hint(DAMAGED)
            }
            Recipe::Sign(signing) => {
                let claim = self.claim(record, derived, signing)?;
                let proof = claim.proof(signing);
                if proofs.0.contains(&proof) {
                    return Ok(());
                }
                match self.verdict(&claim, signing).map_err(|problem| record.blame(&derived.field, problem))? {
                    Verdict::Valid => {
                        proofs.add(proof);
                        return Ok(());
                    }
                    Verdict::KeyNotHeld => key_not_held(&claim.signer),
                    Verdict::Invalid if claim.held.is_none() => {
                        let message = format!("the record has no signature at `{}`", field());
                        Diagnostic::new("bad-signature", message).with_hint(DAMAGED)
                    }
                    Verdict::Invalid => {
                        let message = format!("`{}` is not a signature of this record by {}", field(), claim.signer);
                        Diagnostic::new("bad-signature", message).with_hint(DAMAGED)
                    }
                }
            }
        };
        Err(record.blame(&derived.field, problem))
    }

    fn filename(&self, record: &Record<'_>) -> Edited<Option<Text>> {
        let Some(expr) = &self.collection.filename else { return Ok(None) };
        let name = Bindings::new(record, self.resolver).text(expr, "a file name")?;
        if name.contains('/') {
            let problem = Diagnostic::new("unsafe-path", format!("`filename` gives `{name}`, which is no base name"));
            return Err(record.blame(&[], problem));
        }
        Ok(Some(name))
    }

    fn verify_filename(&self, record: &Record<'_>) -> Edited {
        match self.filename(record)? {
            Some(name) if name != base_name(&record.place.file) => {
                let problem =
                    Diagnostic::new("wrong-filename", format!("the file's content belongs under the name `{name}`"));
                Err(problem
                    .with_hint("the file was renamed or swapped; restore it from a good copy")
                    .at(record.shown.location()))
            }
            _ => Ok(()),
        }
    }

    fn claim(&self, record: &Record<'_>, derived: &Derived, signing: &Signing) -> Edited<Claim> {
        let bindings = self.bindings(record, derived);
        Ok(Claim {
            signer: bindings.text(&signing.signer, "a signer")?,
            message: bindings.text(&signing.message, "a signed message")?,
            held: record.get(&derived.field),
        })
    }

    fn verdict(&self, claim: &Claim, signing: &Signing) -> Edited<Verdict> {
        let Some(signature) = claim.held.as_ref().and_then(Value::as_str) else { return Ok(Verdict::Invalid) };
        Ok(self.keyring.verify(
            signing.algorithm,
            signing.encoding,
            &claim.signer,
            claim.message.as_bytes(),
            signature,
        )?)
    }

    /// Brings every derived field and the file's name up to date, in order, and the proofs with them.
    pub(crate) fn recompute(&self, record: &mut Record<'_>, proofs: &mut Proofs) -> Edited<Signatures> {
        let (mut signatures, known) = (Signatures::default(), std::mem::take(proofs));
        for derived in &self.collection.derived {
            if !self.applies(record, derived)? {
                continue;
            }
            let written = match &derived.recipe {
                Recipe::Compute { value, .. } => match self.bindings(record, derived).eval(value)? {
                    due if is_same(&record.get(&derived.field).unwrap_or_default(), &due) => Ok(()),
                    due if due.data == Data::Null => record.take(&derived.field).map(drop),
                    due => record.set(&derived.field, due, &derived.position),
                },
                Recipe::Sign(signing) => self
                    .sign(record, derived, signing, &known, &mut signatures)
                    .map(|proof| proof.into_iter().for_each(|proof| proofs.add(proof))),
            };
            written.map_err(|problem| record.locate(&derived.field, problem))?;
            if signatures.dropped {
                return Ok(signatures);
            }
        }
        if let Some(name) = self.filename(record)? {
            let file = format!("{}{name}", split_folder(&record.place.file).0);
            record.move_to(record.place.store.clone(), file.into()).map_err(|problem| record.locate(&[], problem))?;
        }
        Ok(signatures)
    }

    /// Gives the proof of the signature, unless that is lost.
    fn sign(
        &self,
        record: &mut Record<'_>,
        derived: &Derived,
        signing: &Signing,
        known: &Proofs,
        signatures: &mut Signatures,
    ) -> Edited<Option<Proof>> {
        let mut claim = self.claim(record, derived, signing)?;
        let proof = claim.proof(signing);
        if known.0.contains(&proof) {
            return Ok(Some(proof));
        }
        if let Some(signature) =
            self.keyring.sign(signing.algorithm, signing.encoding, &claim.signer, claim.message.as_bytes())?
        {
            if claim.held.as_ref().and_then(Value::as_str) == Some(&signature) {
                return Ok(Some(proof));
            }
            *if derived.is_cosignature() { &mut signatures.cosignature_remade } else { &mut signatures.remade } = true;
            record.set(&derived.field, claim.held.insert(signature.into()).clone(), &derived.position)?;
            return Ok(Some(claim.proof(signing)));
        }
        match (self.verdict(&claim, signing), &signing.without_key) {
            (Ok(Verdict::Valid), _) => return Ok(Some(proof)),
            (Ok(Verdict::KeyNotHeld), _) => return Err(key_not_held(&claim.signer)),
            (_, WithoutKey::Drop) => signatures.dropped = true,
            (_, WithoutKey::Remove(fields)) => {
                for field in fields {
                    if record.holds(field) {
                        record.take(field)?;
                    }
                }
                if self.applies(record, derived)? {
                    return Err(key_not_held(&claim.signer));
                }
                signatures.lost = true;
            }
        }
        Ok(None)
    }
}

/// A date reads as a string, so an expression that gives its text gives it.
fn is_same(held: &Value, due: &Value) -> bool {
    held == due || held.as_str().is_some_and(|text| due.as_str() == Some(text))
}

fn key_not_held(signer: &str) -> Diagnostic {
    Diagnostic::new("key-not-held", format!("the key of {signer} is needed, and is not held"))
        .with_hint("name its file or folder with --signing-keys")
}
