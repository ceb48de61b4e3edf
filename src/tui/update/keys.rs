//! Keys, typing and the mouse.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use crate::json::query::ParseError;
use crate::store::Store;
use crate::tui::app::{App, Focus, Prompt, PromptKind, Target};
use crate::tui::effects::Effect;
use crate::tui::filter_prompt::FilterPrompt;
use crate::tui::keymap::{Action, action_of};
use crate::tui::overlays::Kind;
use crate::tui::pane::Cursor;

const WHEEL_LINES: isize = 3;

impl App {
    pub(super) fn input(&mut self, event: Event, store: &Store) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.views.calls.stop_opening();
                self.alerts.toast = None;
                self.key(key, store);
            }
            Event::Paste(text) if let Some(prompt) = &mut self.prompt => {
                // Inserting each character alone would go through the whole text each time.
                let pasted = text.chars().filter(|character| !character.is_control());
                let mut value: Vec<char> = prompt.input.value().chars().collect();
                let after = value.split_off(prompt.input.cursor());
                value.extend(pasted);
                prompt.input = Input::new(value.iter().chain(&after).collect()).with_cursor(value.len());
                self.typed(store);
            }
            Event::Mouse(mouse) => self.mouse(mouse, store),
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent, store: &Store) {
        let action = action_of(key);
        let is_copying = self.overlay.as_ref().is_some_and(|overlay| matches!(overlay.kind, Kind::Copy(..)));
        match (&mut self.prompt, key.code) {
            _ if action == Some(Action::Quit) && key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.effects.push(Effect::Quit)
            }
            _ if action == Some(Action::Suspend) => self.effects.push(Effect::Suspend),
            (None, KeyCode::Char(digit @ '1'..='9')) if is_copying => self.copy_numbered(digit),
            (None, _) => action.into_iter().for_each(|action| self.act(action, store)),
            (Some(_), KeyCode::Esc) => self.abandon_prompt(),
            (Some(_), KeyCode::Enter) => self.accept_prompt(),
            (Some(prompt @ Prompt { kind: PromptKind::Filter(_), .. }), _)
                if let Some(text) = suggested(&mut self.filter_prompt, prompt, key, store) =>
            {
                prompt.input = Input::new(text);
                self.typed(store);
            }
            (Some(_), KeyCode::Tab | KeyCode::BackTab) => self.toggle_query_reach(store),
            (Some(_), KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown) => {
                action.into_iter().for_each(|action| self.act(action, store))
            }
            (Some(prompt), _) => {
                if prompt.input.handle_event(&Event::Key(key)).is_some_and(|change| change.value) {
                    self.filter_prompt.reset();
                    self.typed(store);
                }
            }
        }
    }

    pub(super) fn ask(&mut self, kind: PromptKind, text: String) {
        self.prompt = Some(Prompt { kind, input: Input::new(text), error: None });
    }

    /// Acts on the prompt's text as it is now. After a mistake, the last good result stays.
    pub(super) fn typed(&mut self, store: &Store) {
        let Some(prompt) = &self.prompt else { return };
        let text = prompt.input.value().to_owned();
        let outcome = match prompt.kind {
            PromptKind::Filter(_) => self.set_filter(&text),
            PromptKind::Query => self.run_query(&text, store),
            PromptKind::Search(start) => {
                self.move_cursor(|cursor, _| cursor.at = start);
                self.panes.search = text;
                if self.panes.search.is_empty() || self.search_on(0, true) {
                    Ok(())
                } else {
                    Err(ParseError { at: 0, message: "no line holds this".into() })
                }
            }
        };
        self.prompt.iter_mut().for_each(|prompt| prompt.error = outcome.clone().err());
    }

    fn abandon_prompt(&mut self) {
        match self.prompt.take().map(|prompt| prompt.kind) {
            Some(PromptKind::Filter(before)) => _ = self.set_filter(&before),
            Some(PromptKind::Search(start)) => {
                self.panes.search.clear();
                self.move_cursor(|cursor, _| cursor.at = start);
            }
            _ => self.close_overlay(),
        }
    }

    fn accept_prompt(&mut self) {
        if let Some(Prompt { kind: PromptKind::Filter(_), input, error: None }) = &self.prompt {
            self.filter_prompt.remember(input.value());
        }
        if let Some(PromptKind::Query) = self
            .prompt
            .take_if(|prompt| prompt.error.is_none() || matches!(prompt.kind, PromptKind::Search(_)))
            .map(|prompt| prompt.kind)
        {
            self.go_to_match();
        }
    }

    /// Changes the cursor that keys go to, given the length that it moves in.
    pub(super) fn move_cursor(&mut self, change: impl FnOnce(&mut Cursor, usize)) {
        match self.active_pane() {
            Some(pane) => {
                let length = pane.length();
                change(&mut pane.cursor, length);
                pane.cursor.at = pane.cursor.at.min(length.saturating_sub(1));
            }
            None => {
                let (cursor, length) = self.views.current_mut().cursor();
                change(cursor, length);
                cursor.at = cursor.at.min(length.saturating_sub(1));
                self.views.current_mut().cursor_moved();
            }
        }
        self.link_panes();
    }

    pub(super) fn link_panes(&mut self) {
        if let (Some(detail), None) = (&mut self.panes.detail, &self.overlay) {
            detail.follow(self.panes.focus);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, store: &Store) {
        let lines = match mouse.kind {
            MouseEventKind::ScrollDown => WHEEL_LINES,
            MouseEventKind::ScrollUp => -WHEEL_LINES,
            MouseEventKind::Down(MouseButton::Left) => 0,
            _ => return,
        };
        self.views.calls.stop_opening();
        let Some((_, target)) =
            self.targets.iter().rev().find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row))).copied()
        else {
            return;
        };
        let focus_before = self.panes.focus;
        let item = match target {
            Target::Tab(view) if lines == 0 && self.prompt.is_none() => return self.act(Action::Show(view), store),
            Target::Overlay(item) if self.overlay.is_some() => item,
            Target::Pane(focus, item)
                if self.overlay.is_none() && (self.panes.detail.is_some() || focus == Focus::List) =>
            {
                self.panes.focus = focus;
                item
            }
            _ => return,
        };
        self.move_cursor(
            |cursor, length| {
                if lines == 0 { cursor.at = item.unwrap_or(cursor.at) } else { cursor.scroll(lines, length) }
            },
        );
        // The wheel scrolls what is under it, and leaves the keys where they were.
        if lines != 0 || self.prompt.is_some() {
            self.panes.focus = focus_before;
        }
    }
}

/// The filter that a key for completion or for the history asks for. The arrows are left to move through the rows.
fn suggested(help: &mut FilterPrompt, prompt: &Prompt, key: KeyEvent, store: &Store) -> Option<String> {
    let text = prompt.input.value();
    match key.code {
        KeyCode::Tab | KeyCode::BackTab => Some(help.complete(text, key.code == KeyCode::Tab, store)),
        KeyCode::Char(letter @ ('p' | 'n')) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            Some(help.recall(text, letter == 'p'))
        }
        _ => None,
    }
}
