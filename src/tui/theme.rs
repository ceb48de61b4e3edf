//! Themes: a style for each role that text can have.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::schema::text_of;
use crate::text::{did_you_mean, listed};

macro_rules! style_roles {
    ($($role:ident $name:literal)*) => {
        /// The role of a piece of text, which a theme turns into a style.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum StyleRole { $($role),* }

        pub const ROLES: &[&str] = &[$($name),*];
    };
}

style_roles! {
    Text "text" Dim "dim" Border "border" Focus "focus" Title "title" Accent "accent"
    Selection "selection" SelectionIdle "selection_idle" Link "link" Fault "fault" Found "found"
    Key "key" String "string" Number "number" Literal "literal"
    Pass "pass" Fail "fail" Breach "breach" Unchecked "unchecked" Warning "warning" Ghost "ghost"
    Added "added" Removed "removed"
}

pub const BUILT_IN: &[(&str, &str)] = &[
    ("default", include_str!("../../themes/default.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
    ("none", include_str!("../../themes/none.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    base: Option<String>,
    #[serde(default)]
    roles: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Theme {
    styles: [Style; ROLES.len()],
    /// Whether the user asked for it, which wins over `NO_COLOR`.
    pub is_chosen: bool,
}

impl Theme {
    /// The theme with this name or path. With none named, `no_colour` picks the colourless one.
    pub fn choose(name: Option<&str>, no_colour: bool) -> Result<Self> {
        let name = name.filter(|name| !name.is_empty());
        let theme = match name.unwrap_or(if no_colour { "none" } else { "default" }) {
            path if Path::new(path).is_file() && built_in(path).is_err() => {
                Self::parse(&text_of(path.as_ref())?, false).map_err(|error| anyhow!("{path}: {error}"))?
            }
            name => built_in(name)?,
        };
        Ok(Self { is_chosen: name.is_some(), ..theme })
    }

    fn parse(text: &str, is_root: bool) -> Result<Self> {
        let file: File = toml::from_str(text)?;
        let mut theme = match is_root {
            true => Self { styles: [Style::new(); ROLES.len()], is_chosen: false },
            false => built_in(file.base.as_deref().unwrap_or("default"))?,
        };
        for (role, style) in &file.roles {
            let Some(index) = ROLES.iter().position(|known| known == role) else {
                bail!(
                    "`{role}` is not a role.{} The roles are {}",
                    did_you_mean(role, ROLES.iter().copied()),
                    ROLES.join(", ")
                );
            };
            theme.styles[index] = parse_style(style).map_err(|error| anyhow!("in `{role}`: {error}"))?;
        }
        Ok(theme)
    }

    pub fn style(&self, role: StyleRole) -> Style {
        self.styles[role as usize]
    }
}

fn built_in(name: &str) -> Result<Theme> {
    let names = || BUILT_IN.iter().map(|(name, _)| *name);
    let spelt = name.replace("color", "colour");
    match BUILT_IN.iter().find(|(known, _)| *known == spelt) {
        Some((name, text)) => Theme::parse(text, *name == "default"),
        None => bail!(
            "there is no theme or file `{name}`.{} The themes are {}",
            did_you_mean(name, names()),
            listed(names(), "and")
        ),
    }
}

fn parse_style(text: &str) -> Result<Style> {
    let colour = |word: &str| {
        word.parse::<Color>().map_err(|_| {
            anyhow!("`{word}` is not a colour. Use a name such as red or lightblue, a number to 255, or #rrggbb")
        })
    };
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match &*word.to_lowercase() {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().unwrap_or_default())?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}
