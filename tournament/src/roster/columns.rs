//! What a roster's headings mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    First,
    Last,
    Student,
    Team,
    Email,
    Id,
}

/// A heading without its case, spaces and punctuation.
pub(super) fn plain(heading: &str) -> String {
    heading.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

pub(crate) fn kind(heading: &str) -> Option<Kind> {
    Some(match plain(heading).as_str() {
        "name" | "names" | "fullname" | "studentname" | "displayname" | "entrant" => Kind::Name,
        "first" | "firstname" | "firstnames" | "givenname" | "forename" => Kind::First,
        "last" | "lastname" | "surname" | "familyname" => Kind::Last,
        "student" | "students" => Kind::Student,
        "team" | "teams" | "teamname" => Kind::Team,
        other if other == "mail" || (other.contains("email") && !heading.contains('@')) => {
            Kind::Email
        }
        "id" | "idnumber" | "studentid" | "studentnumber" | "studentno" | "userid"
        | "sisuserid" | "sisloginid" | "loginid" | "login" | "username" | "netid"
        | "orgdefinedid" => Kind::Id,
        _ => return None,
    })
}

/// The columns that make up an entrant's name, in order. `asked` is the file's `name_column`.
pub(super) fn name_columns(header: &[String], asked: Option<&str>) -> Option<Vec<usize>> {
    if let Some(asked) = asked {
        return Some(vec![header.iter().position(|heading| plain(heading) == plain(asked))?]);
    }
    let find = |wanted| header.iter().position(|heading| kind(heading) == Some(wanted));
    Some(match (find(Kind::Name), find(Kind::First), find(Kind::Last)) {
        // Beside a surname, "Name" is the first name.
        (Some(first), None, Some(last)) | (None, Some(first), Some(last)) => vec![first, last],
        (Some(name), ..) => vec![name],
        (None, first, last) => vec![find(Kind::Student).or(find(Kind::Team)).or(first).or(last)?],
    })
}
