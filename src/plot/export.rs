//! Saving a chart. PNG and PDF are made from the SVG with the embedded font, never a system one.

use super::{Chart, Preset, style::FONT};
use crate::{Error, Result, io};
use resvg::{tiny_skia, usvg};
use std::path::Path;

/// Image pixels per CSS pixel.
const SCREEN_DENSITY: f32 = 2.0;
const PRINT_DENSITY: f32 = 4.0;

impl Chart {
    /// Writes the chart in the format that the name ends in: `.svg`, `.png` or `.pdf`. A failure
    /// leaves any old file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &Path) -> Result<()> {
        let bytes = match io::extension(path).as_str() {
            "svg" => self.to_svg()?.into(),
            "png" => png(
                &self.tree()?,
                if self.preset == Preset::Column { PRINT_DENSITY } else { SCREEN_DENSITY },
            )?,
            "pdf" => pdf(&self.tree()?)?,
            _ => {
                return Err(Error::invalid("a chart cannot be saved in this format")
                    .at(path.display())
                    .fix("end the name in .svg, .png or .pdf"));
            }
        };
        io::write(path, &bytes)
    }

    fn tree(&self) -> Result<usvg::Tree> {
        let mut options = usvg::Options { font_family: FONT.into(), ..Default::default() };
        options.fontdb_mut().load_font_data(dejavu::sans::regular().to_vec());
        usvg::Tree::from_str(&self.to_svg()?, &options).map_err(Error::invalid)
    }
}

fn pdf(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let page = svg2pdf::PageOptions { dpi: 96.0 };
    let bytes = svg2pdf::to_pdf(tree, Default::default(), page).map_err(Error::invalid)?;
    // svg2pdf lists resources in hash order. Sorting a dictionary's entries moves no object.
    let is_reference = |line: &[u8]| {
        line.trim_ascii_start().starts_with(b"/") && (line.ends_with(b" 0 R\n") || line.ends_with(b" 0 R]\n"))
    };
    let mut lines = Vec::from_iter(bytes.split_inclusive(|byte| *byte == b'\n'));
    lines.chunk_by_mut(|a, b| is_reference(a) && is_reference(b)).for_each(<[_]>::sort_unstable);
    Ok(lines.concat())
}

fn png(tree: &usvg::Tree, density: f32) -> Result<Vec<u8>> {
    let pixels = |length: f32| (length * density) as u32;
    let image = tiny_skia::Pixmap::new(pixels(tree.size().width()), pixels(tree.size().height()));
    let mut image = image.ok_or_else(|| Error::invalid("the chart has no area"))?;
    resvg::render(tree, tiny_skia::Transform::from_scale(density, density), &mut image.as_mut());
    image.encode_png().map_err(Error::invalid)
}
