//! Migrating a store equals recording its facts afresh under the new schema.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::journal::*;

#[derive(Clone, Debug)]
enum Fact {
    /// There are few kinds and texts, so that many facts are one, before the migration or only after it.
    Event {
        kind: &'static str,
        text: u8,
        parents: Vec<Index>,
        by: Option<u8>,
    },
    Cosignature {
        of: Index,
        by: u8,
    },
}

fn fact() -> impl Strategy<Value = Fact> {
    let (kinds, parents) = (prop::sample::select(&["remark", "comment", "note"][..]), any::<Index>());
    let event = (kinds, 0..2u8, prop::collection::vec(parents, 0..3), prop::option::of(ADA..=BEN));
    prop_oneof![
        3 => event.prop_map(|(kind, text, parents, by)| Fact::Event { kind, text, parents, by }),
        1 => (any::<Index>(), ADA..=BEN).prop_map(|(of, by)| Fact::Cosignature { of, by }),
    ]
}

/// Records the facts as the store's version spells them. Gives how many records that created.
fn record(store: &mut Store, facts: &[Fact]) -> usize {
    let is_old = store.state.version == 0;
    let (mut events, mut all, mut created) = (Vec::<String>::new(), Vec::<String>::new(), 0);
    for fact in facts {
        let (counts, id) = match fact {
            Fact::Event { kind, text, parents, by } => {
                let parents: Vec<_> = parents.iter().filter(|_| !events.is_empty()).map(|at| at.get(&events)).collect();
                let fact = match is_old && *kind != "note" {
                    true => with(remark(&text.to_string()), "kind", json!(kind)),
                    false => note(&text.to_string()),
                };
                let recorded = store.record("events", json!({ "fact": with(fact, "parents", json!(parents)) }), *by);
                events.push(recorded.1.clone());
                recorded
            }
            Fact::Cosignature { .. } if all.is_empty() => continue,
            Fact::Cosignature { of, by } => store.record("cosignatures", json!({ "of": of.get(&all) }), Some(*by)),
        };
        created += counts.created;
        all.push(id);
    }
    created
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn migrating_equals_recording_afresh(facts in prop::collection::vec(fact(), 1..16), is_mixed: bool) {
        let (mut migrated, mut fresh) = (Store::old_journal(), Store::new(journal_chain(OPERATIONS)));
        migrated.state.is_mixed = is_mixed;
        let (before, after) = (record(&mut migrated, &facts), record(&mut fresh, &facts));
        prop_assert_eq!(migrated.migrate(&[ADA, BEN]).unwrap().merged, before - after);
        prop_assert_eq!(migrated.values(), fresh.values());
        prop_assert_eq!(record(&mut migrated, &facts), 0);
        prop_assert_eq!(migrated.migrate(&[]).unwrap().changed, 0);
    }
}
