//! The strings in a record's data, which may hold links.

use restow_document::{Data, Origin, Value};

/// Offers each string to `edit`. Returns a copy of the tree with the strings that it replaced, if there are any.
pub(super) fn rewrite(value: &Value, edit: &mut impl FnMut(&str, Option<Origin>) -> Option<String>) -> Option<Value> {
    let data = match &value.data {
        Data::String(text) => Data::String(edit(text, value.origin())?.into()),
        Data::List(_) if let Some(name) = unquoted_wikilink(value) => {
            let link = edit(&format!("[[{}]]", name.as_str()?), name.origin())?;
            let mut copy = value.clone();
            let inner = crate::tree::node_mut(&mut copy, &["0".into(), "0".into()]).ok()?;
            inner.data = Data::String(link.strip_prefix("[[")?.strip_suffix("]]")?.into());
            return Some(copy);
        }
        Data::List(items) => {
            let mut copy = None;
            for (at, item) in items.iter().enumerate() {
                if let Some(item) = rewrite(item, edit) {
                    copy.get_or_insert_with(|| items.clone()).make_mut()[at] = item;
                }
            }
            Data::List(copy?)
        }
        Data::Map(map) => {
            let mut copy = None;
            for entry in map.iter() {
                // Of a repeated key, only the last entry counts.
                if let Some(new) = rewrite(&entry.value, edit)
                    && map.entry(&entry.key).is_some_and(|last| std::ptr::eq(last, entry))
                {
                    *copy.get_or_insert_with(|| map.clone()).get_mut(&entry.key)? = new;
                }
            }
            Data::Map(copy?)
        }
        _ => return None,
    };
    let mut value = value.clone();
    value.data = data;
    Some(value)
}

/// YAML reads `[[Note]]` as a string in a list in a list.
fn unquoted_wikilink(value: &Value) -> Option<&Value> {
    let [inner] = value.as_list()? else { return None };
    let [name] = inner.as_list()? else { return None };
    name.as_str().is_some_and(|text| !text.contains(['[', ']'])).then_some(name)
}
