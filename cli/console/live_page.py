"""The session that is running."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QWidget

from ...records.orders import Order, give_order
from .desk import Desk
from .widgets import button, column, label, row


class Picture(QWidget):
    """A PNG, as large as fits."""

    def __init__(self) -> None:
        super().__init__()
        self.png, self.picture = b"", QPixmap()

    def display(self, png: bytes) -> None:
        if png != self.png:
            self.png, self.picture = png, QPixmap()
            self.picture.loadFromData(png)
            self.update()

    def paintEvent(self, a0: QPaintEvent | None) -> None:
        if self.png:
            how, ratio = (
                (Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation),
                self.devicePixelRatioF(),
            )
            fitted = self.picture.scaled(self.size() * ratio, *how)
            fitted.setDevicePixelRatio(ratio)
            QPainter(self).drawPixmap(0, 0, fitted)


class LivePanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.curve, self.began = desk, Picture(), False
        self.title, self.names, self.values = label(look="title"), label(wrap=False), label(wrap=False)
        self.pause = button("Pause", lambda: self._order("pause"))
        self.carry_on = button("Continue", lambda: self._order("continue"), "main")
        self.end = button("End the session", self._ask_to_end)
        hint = label("These act after the current trial. Closing this window does not end the session.", "hint")
        buttons = row(self.pause, self.carry_on, None, self.end)
        self.setLayout(layout := column(self.title, row(self.names, self.values, None), self.curve, buttons, hint))
        layout.setStretch(2, 1)
        desk.changed.connect(self._update)

    def _order(self, order: Order) -> None:
        if self.desk.live:
            give_order(self.desk.live.path, order)

    def _ask_to_end(self) -> None:
        self.desk.warn("End the session now? It can be resumed later.", {"End it": lambda: self._order("end")})

    def _update(self) -> None:
        live = self.desk.live
        self.began = bool(live) or (self.began and self.desk.busy == "session")
        waiting = "Done. The task closes at their next key." if self.began else "Starting, and checking the rig…"
        self.title.setText((f"{live.title} (paused)" if live.paused else live.title) if live else waiting)
        self.names.setText("\n".join(f"{name}  " for name in live.lines) if live else "")
        self.values.setText("\n".join(live.lines.values()) if live else "")
        self.pause.setEnabled(bool(live and not live.paused))
        self.carry_on.setEnabled(bool(live and live.paused))
        self.end.setEnabled(bool(live))
        self.curve.display(live.picture if live else b"")
