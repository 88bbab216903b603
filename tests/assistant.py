"""A research assistant at the real console. Each scenario runs in its own process, which has the one Qt application.

With CHOICELAB_PICTURES set to a folder, each state is saved there.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import lab
import pandas as pd
import psutil
from choicelab.cli.console import start
from choicelab.cli.console.widgets import Prompt
from choicelab.stimuli.rig import load_rig
from PyQt6.QtCore import QObject, Qt, QUrl, pyqtSlot
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QLabel, QPushButton, QTableWidgetItem, QWidget


class Assistant(QObject):
    def __init__(self, study=None):
        super().__init__()
        self.opened, self.window = [], start(study)
        self.desk, self.people = self.window.desk, self.window.pages["Participants"]
        QDesktopServices.setUrlHandler("file", self.browse)
        self.wait(self.window.isActiveWindow)

    @pyqtSlot(QUrl)
    def browse(self, url):
        self.opened.append(Path(url.toLocalFile()))

    def text(self):
        return "\n".join(each.text() for each in self.window.findChildren(QLabel) if each.isVisible())

    def wait(self, condition, seconds=90, pressing=()):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, self.text()
            QTest.qWait(150 if pressing else 30)
            if pressing and lab.active_window() == "choicelab":
                subprocess.run(["xdotool", "key", *pressing], check=True)
        return found

    def sees(self, words, **how):
        self.wait(lambda: words in self.text(), **how)

    def button(self, text):
        within = QApplication.activeModalWidget() or self.window
        usable = (each for each in within.findChildren(QPushButton) if each.isVisible() and each.isEnabled())
        return next((each for each in usable if each.text() == text), None)

    def click(self, text):
        QTest.mouseClick(self.wait(lambda: self.button(text)), Qt.MouseButton.LeftButton)
        QTest.qWait(30)

    def point_at(self, text):
        """With the desktop's own pointer, which moves the focus as a person's would."""
        found = self.wait(lambda: self.button(text))
        at = found.mapToGlobal(found.rect().center()) * found.devicePixelRatioF()
        subprocess.run(["xdotool", "mousemove", str(at.x()), str(at.y()), "click", "1"], check=True)

    def field(self, name):
        return next(each for each in self.window.findChildren(QWidget, name) if each.isVisible())

    def type(self, **values):
        for name, value in values.items():
            self.field(name).selectAll()
            QTest.keyClicks(self.field(name), str(value))

    def select(self, row):
        table = self.people.table
        self.wait(lambda: table.rowCount() > row)
        QTest.mouseClick(
            table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.item(row, 0)).center()
        )

    def go_to(self, page):
        bar = self.window.tabs.tabBar()
        QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(list(self.window.pages).index(page)).center())

    def look(self, state):
        if folder := os.environ.get("CHOICELAB_PICTURES"):
            QTest.qWait(300)
            (QApplication.activeModalWidget() or self.window).grab().save(f"{folder}/{state}.png")

    def trials(self):
        return int(self.desk.live.lines["Trials"].split(",")[0]) if self.desk.live else 0

    def play(self, what):
        self.click(what)
        if "Canoe" in what:  # which a virtual display is unfit for
            self.click(f"Start anyway for {what[-3:]}")
        self.sees("The session is complete", pressing=("space", "c"))


def quicken(study):
    text = {"questions": [], "back": ""}
    lab.write_settings(study / "a.toml", **lab.BRISK_CANOE | {"blocks": 1, "block_s": 6, "cue_s": 0.1, "text": text})
    sounds = {"trials_per_block": 4, "ear_checks": 0, "max_duration_s": 0.5, "base_payment": 5}
    lab.write_settings(study / "clicks.toml", **lab.BRISK | {"blocks": 1, "text": text} | sounds)


def a_day():
    me, study = Assistant(), Path("Ageing").resolve()
    me.look("welcome")
    me.click("Make a new study")
    me.type(title="Ageing", folder=study)
    form = me.field("title").parent().parent()
    form.tasks.item(2).setCheckState(Qt.CheckState.Checked)
    for place, text in ((0, "group"), (2, "young, old")):
        form.questions.setItem(1, place, QTableWidgetItem(text))
    me.look("new")
    me.click("Make the study")
    quicken(study)
    me.wait(lambda: me.button("Add a participant"))
    me.look("empty")

    me.click("Add a participant")
    me.type(age="seventy")
    QTest.keyClicks(me.field("group"), "o")
    me.click("Add")
    me.sees("Age must be a number")
    me.look("add")
    me.type(age="71,5")
    me.click("Add")
    me.sees("Age: 71.5")
    me.click("Start Canoe Experiment A for 001")
    me.look("starting")
    me.sees("This rig would give wrong data")
    assert "--force" not in me.text()
    me.look("unfit")
    me.click("Start anyway for 001")
    me.wait(lambda: me.trials() >= 2, pressing=("space", "c"))
    me.look("live")
    psutil.Process(me.desk.job.process.pid).kill()
    me.sees("stopped unexpectedly")
    me.wait(lambda: me.button("Resume Canoe Experiment A for 001"))
    me.look("crashed")
    me.click("Resume for 001")
    me.sees("The session is complete", pressing=("space", "c"))
    me.play("Start Dynamic clicks task for 001")
    me.click("Mark as paid")
    me.sees("Owed $0.00")
    me.look("paid")

    me.click("Add a participant")
    me.click("Add")
    me.play("Start Dynamic clicks task for 002")
    me.play("Start Canoe Experiment A for 002")
    me.click("Add a note")
    QTest.keyClicks(QApplication.focusWidget() or me.window.findChild(Prompt).focusWidget(), "<b>Felt unwell</b>\r")
    me.sees("<b>Felt unwell</b>")
    me.click("Mark as withdrawn")
    me.look("withdraw")
    me.click("Withdraw")
    me.sees("002 (withdrawn)")
    me.click("Export payments")
    me.look("withdrawn")
    payments = pd.read_csv(study / "payments.csv")
    assert payments["owed"][0] == 0 and payments["paid"][0] >= 15 and payments["owed"][1] >= 15

    me.go_to("Study")
    me.look("plan")
    me.window.pages["Study"].list.setCurrentRow(1)
    me.wait(lambda: me.window.findChild(QWidget, "coins_easy").isVisible())
    me.type(coins_easy=5)
    me.click("Save")
    me.sees("differ from these settings in coins_easy")
    me.look("pooling")
    me.click("Keep the old settings")
    assert "coins_easy" not in (study / "a.toml").read_text()
    me.window.pages["Study"].list.setCurrentRow(2)
    me.look("texts")
    me.type(too_slow="Zu langsam")
    me.window.pages["Study"].list.setCurrentRow(1)
    me.wait(lambda: me.window.findChild(QWidget, "blocks").isVisible())
    me.type(blocks=7)
    me.go_to("Participants")
    me.sees("There are unsaved changes")
    me.look("unsaved")
    me.click("Save them")
    assert "blocks = 7" in (saved := (study / "a.toml").read_text()) and "Zu langsam" in saved
    me.select(0)
    me.click("Edit answers")
    me.type(age=72)
    me.click("Save")

    me.go_to("Analyse")
    me.type(models="constant,linear")
    me.click("Analyse")
    me.look("analysing")
    cancelled = me.desk.job.process
    me.click("Cancel")
    assert cancelled.poll() and not (study / "results/report.html").exists()
    me.click("Analyse")
    me.sees("The report is ready", seconds=240)
    me.look("analysed")
    assert "Withdrew from the study, and left out: 002" in me.opened[0].read_text(encoding="utf-8")

    me.window.close()
    again = Assistant()
    again.wait(lambda: again.people.table.rowCount() == 2)
    assert again.people.table.selected is None and "Ageing" in again.text()
    again.select(0)
    again.sees("Age: 72     Group: old")


def a_pilot_beside_the_console():
    """The session was started by an earlier console, which has been killed."""
    me = Assistant(Path("study"))
    me.window.move(0, 0)
    me.wait(lambda: me.desk.live)
    subprocess.run(["wmctrl", "-F", "-a", "choicelab"], check=True)
    me.wait(lambda: me.trials() >= 3, pressing=("space", "c"))
    me.point_at("Pause")
    me.sees("(paused)")
    me.look("paused")
    paused_at, until = me.trials(), time.monotonic() + 3
    me.wait(lambda: time.monotonic() > until, pressing=("space", "c"))
    assert me.trials() == paused_at
    me.point_at("Continue")
    me.wait(lambda: me.trials() > paused_at + 1)
    assert lab.active_window() == "choicelab"
    me.point_at("End the session")
    me.point_at("End it")
    me.wait(lambda: not me.desk.busy)


def starting_a_pilot():
    me = Assistant(Path("study"))
    me.wait(lambda: me.button("Pilot"))
    me.people.pilots.aboutToShow.emit()
    me.people.pilots.actions()[0].trigger()
    me.wait(lambda: me.desk.live)
    psutil.Process().kill()


def this_computer():
    me = Assistant(Path("study"))
    me.go_to("This computer")
    me.wait(lambda: me.field("speaker").findData("pulse") >= 0)
    assert me.field("screen").currentText().startswith("0: ")
    QTest.keyClicks(me.field("speaker"), "pulse")
    me.type(marker_baud="fast")
    me.click("Save")
    me.sees("marker_baud")
    me.type(marker_baud=9600)
    me.click("Play a test sound")
    me.click("Calibrate the level")
    me.click("Play the tone")
    QTest.keyClicks(me.wait(lambda: (box := QApplication.activeModalWidget()) and box.focusWidget()), "70\r")
    me.sees("The meter read 70 dB SPL")
    me.click("Run the checks")
    me.sees("check(s) failed", pressing=("c",))
    me.look("computer")
    assert "vertical sync" in me.window.pages["This computer"].table.shown.iloc[0, 2]
    assert (load_rig().speaker, load_rig().marker_baud) == ("pulse", 9600)


if __name__ == "__main__":
    application = QApplication(["assistant"])
    try:
        globals()[sys.argv[1]]()
    except BaseException:
        sys.excepthook = sys.__excepthook__
        for child in psutil.Process().children(recursive=True):
            child.kill()
        raise
