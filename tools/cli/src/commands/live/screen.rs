//! A full-screen display in the terminal. The terminal is restored when it is dropped.

use std::io::{self, Write};
use std::time::Instant;

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue, style};

pub struct Screen(());

/// What the user did.
pub enum Key {
    Quit,
    Scroll(isize),
    Letter(char),
    /// Anything else, such as a change of size.
    Other,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self(());
        let (enter, no_wrap) = (terminal::EnterAlternateScreen, terminal::DisableLineWrap);
        execute!(io::stdout(), enter, no_wrap, cursor::Hide)?;
        Ok(screen)
    }

    /// Shows the lines that `write` makes for a width and a height, and `footer` below them.
    pub fn draw(
        &self,
        footer: &str,
        write: impl FnOnce(&mut dyn Write, usize, usize) -> io::Result<()>,
    ) -> io::Result<()> {
        let (width, height) = terminal::size()?;
        let last_row = height.saturating_sub(1);
        let (mut text, mut frame) = (Vec::<u8>::new(), Vec::<u8>::new());
        write(&mut text, width.into(), last_row.into())?;
        let text = String::from_utf8_lossy(&text);
        let body = text.lines().chain(std::iter::repeat("")).take(last_row.into());
        for (row, line) in (0..).zip(body.chain([footer])) {
            let line: String = line.chars().take(width.into()).collect();
            queue!(
                frame,
                cursor::MoveTo(0, row),
                Clear(ClearType::CurrentLine),
                style::Print(line)
            )?;
        }
        // The frame is written with one call, so that it does not flicker.
        io::stdout().write_all(&frame).and_then(|()| io::stdout().flush())
    }

    /// The next key, unless the deadline comes first.
    pub fn key_before(&self, deadline: Instant) -> io::Result<Option<Key>> {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() || !event::poll(left)? {
            return Ok(None);
        }
        // Windows also reports the release of a key.
        let Some(key) = event::read()?.as_key_press_event() else { return Ok(Some(Key::Other)) };
        Ok(Some(match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => Key::Quit,
            KeyCode::Char('q') | KeyCode::Esc => Key::Quit,
            KeyCode::Up => Key::Scroll(-1),
            KeyCode::Down => Key::Scroll(1),
            KeyCode::PageUp => Key::Scroll(-10),
            KeyCode::PageDown => Key::Scroll(10),
            KeyCode::Char(letter) => Key::Letter(letter),
            _ => Key::Other,
        }))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // If the terminal is gone, there is nothing to restore.
        let (leave, wrap) = (terminal::LeaveAlternateScreen, terminal::EnableLineWrap);
        let _ = execute!(io::stdout(), cursor::Show, wrap, leave);
        let _ = terminal::disable_raw_mode();
    }
}
