//! The beginnings that folders' names share, such as the `hw5-` of `hw5-jdoe`.

use std::collections::HashMap;

/// For each name, the name itself and then what is left of it after each common prefix. A prefix
/// ends in `-` or `_`, and is common if most of the names have it.
pub(super) fn with_and_without(names: &[&str]) -> Vec<Vec<String>> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for prefix in names.iter().flat_map(|name| prefixes(name)) {
        *uses.entry(prefix).or_default() += 1;
    }
    // A lone name shares all its prefixes. A digit tells `hw5-jane` from `mary-jane`.
    let is_common = |prefix: &&str| match names.len() {
        1 => prefix.trim_end_matches(['-', '_']).ends_with(|c: char| c.is_ascii_digit()),
        count => uses[prefix] * 2 > count,
    };
    let forms = |name: &&str| {
        let rests = prefixes(name).filter(is_common).map(|prefix| &name[prefix.len()..]);
        std::iter::once(*name).chain(rests).map(str::to_owned).collect()
    };
    names.iter().map(forms).collect()
}

fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    let prefixes = name.match_indices(['-', '_']).map(|(end, _)| &name[..=end]);
    prefixes.filter(|prefix| prefix.len() < name.len())
}
