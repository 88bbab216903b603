"""Text in any script as a picture. Qt shapes it, orders it, wraps it and finds fonts for it."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QCoreApplication, QLoggingCategory, Qt
from PyQt6.QtGui import QFont, QFontDatabase, QGuiApplication, QImage, QPainter, QTextDocument, QTextLayout, QTextOption

from ...stimuli.errors import ChoicelabError

_SHRINK = 0.93
_MARGIN = 0.25  # of the letters' size, for marks that overhang their line


@cache
def _application() -> QCoreApplication:
    """The minimal platform has the system's fonts, and takes no part in its windows."""
    running = QGuiApplication.instance() or QGuiApplication(["choicelab", "-platform", "minimal:enable_fonts"])
    QLoggingCategory.setFilterRules("qt.text.font.db=false")  # it reports each font that it passes over
    matplotlib = find_spec("matplotlib")  # it ships the default font, which Windows and macOS lack
    assert matplotlib and matplotlib.origin
    QFontDatabase.addApplicationFont(str(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"))
    return running


class Lettering:
    def __init__(self, family: str) -> None:
        _application()
        if family.lower() not in [
            name.split(" [")[0].lower() for name in QFontDatabase.families()
        ]:  # or Name [Foundry]
            raise ChoicelabError(f"This computer has no font {family!r}. Install it, or change text.font.")
        self.font = QFont(family)

    def check(self, texts: Iterable[tuple[str, str]]) -> None:
        """Refuse any of these named texts that would be drawn with boxes."""
        for name, text in texts:
            layout = QTextLayout(" ".join(text.split()), self.font)
            layout.beginLayout()
            layout.createLine()
            layout.endLayout()
            if any(0 in run.glyphIndexes() for run in layout.glyphRuns()):
                raise ChoicelabError(
                    f"No font on this computer has all the letters of {name}. Install one for that script, such as "
                    "a Noto font."
                )

    def _laid_out(self, text: str, size: float, width: float) -> QTextDocument:
        font, document = QFont(self.font), QTextDocument()
        font.setPixelSize(max(round(size), 1))
        option = QTextOption(Qt.AlignmentFlag.AlignHCenter)
        option.setTextDirection(Qt.LayoutDirection.LayoutDirectionAuto)  # by each paragraph's first letter
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        document.setDefaultFont(font)
        document.setDefaultTextOption(option)
        document.setDocumentMargin(size * _MARGIN)
        document.setPlainText(text)
        document.setTextWidth(width)
        document.setTextWidth(min(document.idealWidth() + 1, width))
        return document

    def ink(self, text: str, size: float, width: float, height: float) -> np.ndarray:
        """Rows × columns of opacity, from 0 to 255. The letters shrink until they fit. Lengths are screen pixels."""
        while (document := self._laid_out(text, size, width)).size().height() > height and size > 2:
            size *= _SHRINK
        # Even sides keep a centred picture on the screen's own pixels.
        columns, rows = (2 * int(side / 2 + 1) for side in (document.size().width(), document.size().height()))
        image = QImage(columns, rows, QImage.Format.Format_RGBA8888_Premultiplied)
        image.fill(0)
        painter = QPainter(image)
        document.drawContents(painter)
        painter.end()
        bits = image.constBits()
        assert bits
        return np.frombuffer(bits.asstring(image.sizeInBytes()), np.uint8).reshape(rows, columns, 4)[..., 3]
