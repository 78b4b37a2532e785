use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use restow::{Diagnostic, SetFile};

use crate::cli::Cli;
use crate::reply::{Outcome, Reply};

/// Print shell completions, the manual page, or a JSON Schema for editors
#[derive(Args)]
#[command(after_help = "Examples:
  restow generate bash > ~/.local/share/bash-completion/completions/restow
  restow generate man > ~/.local/share/man/man1/restow.1
  restow generate migration-schema")]
pub(crate) struct Generate {
    /// What to print
    what: What,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Man,
    ConfigSchema,
    SchemaSchema,
    MigrationSchema,
}

impl Generate {
    pub(super) fn run(self) -> Outcome {
        let text = match self.what {
            What::Bash => completions(Shell::Bash),
            What::Zsh => completions(Shell::Zsh),
            What::Fish => completions(Shell::Fish),
            What::Powershell => completions(Shell::PowerShell),
            What::Man => manual().map_err(|error| Diagnostic::new("io", error))?,
            What::ConfigSchema => SetFile::Config.json_schema(),
            What::SchemaSchema => SetFile::Schema.json_schema(),
            What::MigrationSchema => SetFile::Migration.json_schema(),
        };
        Ok(Reply::default().with("text", &text).with_text(text))
    }
}

fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "restow", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// One page for all commands, so that there is one file to install.
fn manual() -> std::io::Result<String> {
    let (mut page, mut roff) = (Vec::new(), clap_mangen::roff::Roff::new());
    let man = clap_mangen::Man::new(Cli::command());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    roff.control("SH", ["COMMANDS"]);
    let cli = Cli::command();
    let commands = cli.get_subcommands().flat_map(|command| {
        let inner = command
            .get_subcommands()
            .map(move |inner| (format!("restow {} {}", command.get_name(), inner.get_name()), inner));
        inner.chain((!command.has_subcommands()).then(|| (format!("restow {}", command.get_name()), command)))
    });
    for (name, command) in commands {
        roff.control("SS", [name.as_str()]).control("nf", []);
        for line in command.clone().bin_name(&name).term_width(72).render_help().to_string().lines() {
            roff.text([clap_mangen::roff::roman(line)]);
        }
        roff.control("fi", []);
    }
    roff.to_writer(&mut page)?;
    man.render_extra_section(&mut page)?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}
