//! A plotters back end that writes compact SVG.
//!
//! plotters' own spends a hundred bytes on each dot. This one joins a run of like dots into one
//! path, at about twelve bytes each.

use super::style::FONT;
use crate::display::text::escape_markup;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
    FontTransform, text_anchor::HPos,
};
use std::convert::Infallible;

/// Units per pixel. plotters draws on whole units, which would make curves jagged at one.
pub const SCALE: f64 = 4.0;

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

pub struct Svg<'a> {
    document: &'a mut String,
    size: (u32, u32),
    /// The attributes of the path of dots that is still open.
    dots: Option<String>,
}

fn paint(role: &str, color: BackendColor) -> String {
    let (red, green, blue) = color.rgb;
    let opacity =
        if color.alpha < 1.0 { format!(" {role}-opacity=\"{:.2}\"", color.alpha) } else { String::new() };
    format!("{role}=\"#{red:02x}{green:02x}{blue:02x}\"{opacity}")
}

fn stroke(color: BackendColor, width: u32) -> String {
    format!("fill=\"none\" {} stroke-width=\"{width}\"", paint("stroke", color))
}

impl<'a> Svg<'a> {
    pub fn new(document: &'a mut String, width: f64, height: f64, zoom: f64) -> Self {
        let size = ((width * SCALE) as u32, (height * SCALE) as u32);
        let [width, height] = [width, height].map(|length| (10.0 * length * zoom).round() / 10.0);
        *document = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {} {}\" \
             font-family=\"{FONT}, Verdana, sans-serif\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n",
            size.0, size.1
        );
        Self { document, size, dots: None }
    }

    fn element(&mut self, markup: &str) -> Drawn {
        if self.dots.take().is_some() {
            self.document.push_str("\"/>\n");
        }
        self.document.push_str(markup);
        Ok(())
    }
}

impl Drop for Svg<'_> {
    fn drop(&mut self) {
        let _ = self.element("</svg>\n");
    }
}

impl DrawingBackend for Svg<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, color: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &color, true)
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        (x, y): BackendCoord,
        end: BackendCoord,
        style: &S,
        fill: bool,
    ) -> Drawn {
        let look =
            if fill { paint("fill", style.color()) } else { stroke(style.color(), style.stroke_width()) };
        self.element(&format!("<path d=\"M{x} {y}H{}V{}H{x}z\" {look}/>\n", end.0, end.1))
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        let points: Vec<_> = path.into_iter().map(|(x, y)| format!("{x} {y}")).collect();
        if points.is_empty() {
            return Ok(());
        }
        self.element(&format!(
            "<path d=\"M{}\" {}/>\n",
            points.join(" "),
            stroke(style.color(), style.stroke_width())
        ))
    }

    /// Always filled: a dot is a stroke of almost no length with round ends.
    fn draw_circle<S: BackendStyle>(
        &mut self,
        (x, y): BackendCoord,
        radius: u32,
        style: &S,
        _fill: bool,
    ) -> Drawn {
        let look = stroke(style.color(), 2 * radius);
        if self.dots.as_ref() != Some(&look) {
            self.element(&format!("<path {look} d=\""))?;
            self.dots = Some(look);
        }
        self.document.push_str(&format!("M{x} {y}h1"));
        Ok(())
    }

    /// Always centred on `y`.
    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Drawn {
        let anchor = match style.anchor().h_pos {
            HPos::Left => "start",
            HPos::Center => "middle",
            HPos::Right => "end",
        };
        let turn = match style.transform() {
            FontTransform::Rotate270 => format!(" transform=\"rotate(-90 {x} {y})\""),
            _ => String::new(),
        };
        let (size, fill) = (style.size(), paint("fill", style.color()));
        let baseline = y + (0.35 * size) as i32;
        self.element(&format!(
            "<text x=\"{x}\" y=\"{baseline}\" font-size=\"{size}\" text-anchor=\"{anchor}\" {fill}{turn}>{}</text>\n",
            escape_markup(text)
        ))
    }
}
