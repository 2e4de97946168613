//! The sheet of tokens, for a mail merge.

use super::{cell, headings, text, write};
use crate::IssuedToken;
use crate::roster::columns::{Kind, kind};

/// A CSV of `name,token`, with the columns that a mail merge needs to send each token to the right person.
pub fn tokens_csv(tokens: &[IssuedToken]) -> String {
    let all = headings(tokens.iter().map(|issued| &issued.extra));
    let of_kind = |wanted| all.iter().copied().filter(move |heading| kind(heading) == Some(wanted));
    let has_namesakes = tokens.iter().any(|issued| issued.name.ends_with(" (2)"));
    let email = of_kind(Kind::Email).next();
    let ids: Vec<&str> = of_kind(Kind::Id).filter(|_| has_namesakes).collect();
    let has_aliases = tokens.iter().any(|issued| issued.alias != issued.name);
    let header =
        ["name", "token"].into_iter().chain(email.map(|_| "email")).chain(ids.iter().copied());
    let header = header.chain(has_aliases.then_some("alias")).map(text).collect();
    let row = |issued: &IssuedToken| {
        let others = email.iter().chain(&ids).map(|heading| cell(&issued.extra, heading));
        let alias = has_aliases.then(|| text(&issued.alias));
        [text(&issued.name), issued.token.clone()].into_iter().chain(others).chain(alias).collect()
    };
    write(std::iter::once(header).chain(tokens.iter().map(row)))
}
