//! A notebook in the folder `$NOTEBOOK`, or else `notes`.

use std::process::ExitCode;

use notebook::Note;
use restow::{Error, Migrator, Proposal, Store};

const USAGE: &str = "usage: notebook add TITLE TEXT [KEYWORD...] | list | show ID
       notebook migrate [--dry-run | --yes] | rollback [SNAPSHOT] | backups";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(if matches!(error, Error::StorageMigrationRequired { .. }) { 3 } else { 1 })
    })
}

fn run(arguments: &[&str]) -> restow::Result<ExitCode> {
    let (dir, migrations) = (std::env::var_os("NOTEBOOK").unwrap_or("notes".into()), notebook::migrations());
    let migrator = Migrator::new(&dir, &migrations);
    match *arguments {
        ["add", title, text, ref keywords @ ..] => {
            let keywords = keywords.iter().map(|word| word.to_string()).collect();
            let note = Note { title: title.into(), keywords, text: format!("{text}\n"), ..Note::default() };
            Store::create(&dir, &migrations)?.put("notes", &note)?;
        }
        ["list"] => {
            for note in Store::open(&dir, &migrations)?.records::<Note>("notes") {
                let note = note?;
                println!("{}: {} [{}]", note.id, note.title, note.keywords.join(", "));
            }
        }
        ["show", id] => match Store::open(&dir, &migrations)?.record::<Note>("notes", id)? {
            Some(note) => print!("{}", note.text),
            None => {
                eprintln!("there is no note `{id}`");
                return Ok(ExitCode::FAILURE);
            }
        },
        ["migrate", "--dry-run"] => drop(migrator.dry_run(true).confirm(show).run()?),
        ["migrate", "--yes"] => println!("Changed {} notes.", migrator.run()?.counts.changed),
        ["migrate"] => println!("Changed {} notes.", migrator.confirm(ask).run()?.counts.changed),
        ["rollback", ref snapshot @ ..] if snapshot.len() < 2 => {
            println!("Restored {} files.", migrator.rollback(snapshot.first().copied())?.files);
        }
        ["backups"] => migrator.backups()?.iter().for_each(|backup| println!("{}", backup.id)),
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn show(proposal: &Proposal<'_>) -> bool {
    for path in proposal.changes().iter().filter_map(|change| change.new_path()) {
        println!("writes {}", path.display());
    }
    true
}

fn ask(proposal: &Proposal<'_>) -> bool {
    show(proposal);
    println!("Go on? [y/N]");
    std::io::stdin().lines().next().is_some_and(|answer| answer.is_ok_and(|answer| answer.trim() == "y"))
}
