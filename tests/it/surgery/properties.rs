//! The merge, on seeded random states, against a model that knows only names and values.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use statehouse::tfstate::{
    Document,
    surgery::merge::{Choices, merge},
};

use crate::support::states::with_outputs;

/// From `box.NAME[KEY]` or `output.NAME` to an ID and a value.
type Model = BTreeMap<String, (u64, u8)>;

fn edited(random: &mut Rng, model: &Model) -> Model {
    let mut model = model.clone();
    for _ in 0..random.usize(..8) {
        let address = match random.u8(..4) {
            0 => format!("output.o{}", random.u8(..3)),
            _ => format!("box.b{}[{}]", random.u8(..3), random.u8(..3)),
        };
        let is_output = address.starts_with("output");
        match (random.u8(..3), model.get(&address)) {
            (0, _) => model.remove(&address),
            (1, Some(&(id, _))) => model.insert(address, (id, random.u8(..3))),
            _ => model.insert(address, (if is_output { 0 } else { random.u64(..) }, random.u8(..3))),
        };
    }
    model
}

fn document(model: &Model, is_indented: bool) -> Document {
    let (mut outputs, mut blocks) = (json!({}), BTreeMap::<_, Vec<Value>>::new());
    for (address, (id, value)) in model {
        match address.strip_prefix("output.") {
            Some(name) => outputs[name] = json!(value),
            None => {
                let attributes = json!({ "id": id.to_string(), "value": value });
                let key: u8 = address[7..8].parse().unwrap();
                blocks.entry(&address[4..6]).or_default().push(json!({ "index_key": key, "attributes": attributes }));
            }
        }
    }
    let block = |(name, instances)| json!({ "mode": "managed", "type": "box", "name": name, "provider": "p", "instances": instances });
    let state: Value = with_outputs(1, outputs, blocks.into_iter().map(block).collect()).parse().unwrap();
    Document::parse_stored(if is_indented { format!("{state:#}") } else { state.to_string() }.into()).unwrap()
}

fn model_of(document: &Document) -> Model {
    let state: Value = document.text().parse().unwrap();
    let value = |it: &Value| it["value"].as_u64().unwrap() as u8;
    let outputs = state["outputs"].as_object().unwrap().iter();
    let mut model: Model = outputs.map(|(name, it)| (format!("output.{name}"), (0, value(it)))).collect();
    for block in state["resources"].as_array().unwrap() {
        for it in block["instances"].as_array().unwrap() {
            let address = format!("box.{}[{}]", block["name"].as_str().unwrap(), it["index_key"]);
            let id = it["attributes"]["id"].as_str().unwrap().parse().unwrap();
            assert!(model.insert(address, (id, value(&it["attributes"]))).is_none());
        }
    }
    model
}

/// The base, the current state and the refused write, each in either client's layout.
fn cases() -> impl Iterator<Item = ([Model; 3], [Document; 3], Rng)> {
    (0..400).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let base = (0..3).fold(Model::new(), |model, _| edited(&mut random, &model));
        let models = [base.clone(), edited(&mut random, &base), edited(&mut random, &base)];
        let documents = models.each_ref().map(|model| document(model, random.bool()));
        (models, documents, random)
    })
}

#[test]
fn a_merge_with_an_unchanged_side_gives_the_other_side() {
    for ([_, model, _], [base, changed, _], _) in cases() {
        let kept = merge(Some(&base), Some(&changed), &base, &Choices::default()).unwrap();
        assert_eq!(kept.merged.text().trim_end(), changed.text());
        let taken = merge(Some(&base), Some(&base), &changed, &Choices::default()).unwrap();
        assert_eq!((model_of(&taken.merged), kept.conflicts.len() + taken.conflicts.len()), (model, 0));
    }
}

#[test]
fn each_change_is_kept_or_is_a_conflict_that_only_a_choice_settles() {
    let mut conflicts = 0;
    for ([base, current, refused], documents, mut random) in cases() {
        let run = |choices: &Choices| merge(Some(&documents[0]), Some(&documents[1]), &documents[2], choices).unwrap();
        let (mut expected, mut choices, mut disputed) = (Model::new(), Choices::default(), BTreeSet::new());
        for address in base.keys().chain(current.keys()).chain(refused.keys()).collect::<BTreeSet<_>>() {
            let [old, ours, theirs] = [&base, &current, &refused].map(|model| model.get(address));
            let mut takes_theirs = ours == old;
            if ours != old && theirs != old && ours != theirs {
                takes_theirs = random.bool();
                disputed.insert(address.clone());
                if takes_theirs { &mut choices.keep_refused } else { &mut choices.keep_current }.push(address.clone());
            }
            expected.extend(if takes_theirs { theirs } else { ours }.map(|it| (address.clone(), *it)));
        }
        let open = run(&Choices::default()).conflicts;
        assert!(open.iter().all(|it| it.kept.is_none()));
        assert_eq!(open.into_iter().map(|it| it.address).collect::<BTreeSet<_>>(), disputed);

        let settled = run(&choices);
        assert_eq!(model_of(&settled.merged), expected);
        // An object that only the refused write knew is in the result, or else is reported.
        for (address, (id, _)) in refused.iter().filter(|(address, _)| address.starts_with("box")) {
            let is_known = |model: &Model| model.get(address).is_some_and(|it| it.0 == *id);
            assert_eq!(settled.abandoned.contains(address), !is_known(&base) && !is_known(&expected), "{address}");
        }
        conflicts += disputed.len();
    }
    assert!(conflicts > 100, "{conflicts}");
}
