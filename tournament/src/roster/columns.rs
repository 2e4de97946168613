//! What a roster's headings mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    First,
    Last,
    Student,
    Team,
    Email,
    Id,
}

/// A heading with one of these is about somebody other than the student, as "Advisor Email" is.
const OTHER_PEOPLE: [&str; 12] = [
    "advisor",
    "adviser",
    "emergency",
    "guardian",
    "instructor",
    "mentor",
    "parent",
    "partner",
    "professor",
    "supervisor",
    "teacher",
    "tutor",
];
/// An id of one of these is shared by many students.
const GROUPS: [&str; 7] = ["class", "course", "group", "program", "section", "team", "term"];
/// Words that may come before "first name" and "last name".
const QUALIFIERS: [&str; 6] = ["students", "student", "preferred", "chosen", "legal", "official"];

/// A heading without its case, spaces and punctuation.
pub fn plain(heading: &str) -> String {
    heading.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The meaning of a heading that is a usual one.
pub fn kind(heading: &str) -> Option<Kind> {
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

/// The meaning of a heading such as "Preferred/First Name", without its first word.
fn qualified_kind(heading: &str) -> Option<Kind> {
    let heading = plain(heading);
    QUALIFIERS.iter().find_map(|word| kind(heading.strip_prefix(word)?))
}

pub fn is_about_another_person(heading: &str) -> bool {
    let heading = plain(heading);
    OTHER_PEOPLE.iter().any(|word| heading.contains(word))
}

/// Whether a heading is that of a student's id: a usual one, or a school's own, such as "Andrew ID".
pub fn is_id(heading: &str) -> bool {
    let lower = heading.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let ends_in_id = heading.ends_with("ID")
        || ["id", "sid", "uid", "identifier", "username"].contains(&last_word);
    let is_shared = GROUPS.iter().any(|word| lower.contains(word));
    kind(heading) == Some(Kind::Id)
        || (ends_in_id && !is_shared && !is_about_another_person(heading))
}

/// The place of the heading that a key asks for. One that differs in case or punctuation will do.
pub fn position(header: &[impl AsRef<str>], asked: &str) -> Option<usize> {
    let headings = || header.iter().map(AsRef::as_ref);
    headings()
        .position(|heading| heading == asked)
        .or_else(|| headings().position(|heading| plain(heading) == plain(asked)))
}

/// The columns that make up an entrant's name, in order. `asked` is the file's `name_column`.
pub fn name_columns(header: &[String], asked: Option<&[String]>) -> Option<Vec<usize>> {
    if let Some(asked) = asked {
        return asked.iter().map(|heading| position(header, heading)).collect();
    }
    let find = |wanted| header.iter().position(|heading| kind(heading) == Some(wanted));
    let find_qualified = |wanted| {
        find(wanted)
            .or_else(|| header.iter().position(|heading| qualified_kind(heading) == Some(wanted)))
    };
    let first = find_qualified(Kind::First);
    let last = find_qualified(Kind::Last);
    Some(match (find(Kind::Name), first, last) {
        // Beside a surname, "Name" is the first name.
        (Some(first), None, Some(last)) | (None, Some(first), Some(last)) => vec![first, last],
        (Some(name), ..) => vec![name],
        (None, first, last) => vec![find(Kind::Student).or(find(Kind::Team)).or(first).or(last)?],
    })
}
