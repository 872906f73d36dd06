"""The view in Chromium, on real labs."""

import re

import pytest
from playwright.sync_api import expect

import hoplab
from hoplab.view import scene
from tests.lab.helpers import eventually, hoplab_process
from tests.lab.view.page import MARKUP

pytestmark = pytest.mark.lab

ANY = re.compile(".")


def test_a_class_cuts_a_link_and_reads_the_rule_that_goes_round(lab, view, visit):
    page, other = visit(view), visit(view)
    page.choose("Trace")
    page.click("a", "c")
    page.shows("#trace", "over 2 links, as planned")
    assert page.observed_path() == ["a", "b", "c"]
    eventually(lambda: page.paints("b-c", "trace"))
    page.press("Ping")
    page.shows("#meter-summary", re.compile(r"ms, 0 of [2-9] lost"))

    page.choose("Cut")
    page.click("b-c")
    other.shows("#events li", re.compile(r"Link b.c failed.*Rerouted in [\d.,]+ ms.*No pair", re.S))
    other.open_panel("Two hosts")
    for each in page, other:
        each.shows("#trace", "over 3 links, as planned")
        assert each.observed_path() == ["a", "e", "d", "c"]
    assert lab.status().faults.links == {(1, 2)}
    eventually(lambda: page.paints("b-c", "bad") and page.paints("a-e", "trace"))
    other.tab.close()

    page["#hops"].get_by_role("button", name="e").click()
    page.shows(".rules .used.busy .action", "node d")
    count = page[".rules .used .count"]
    expect(count).not_to_have_text(count.inner_text())

    page.click("b-c")
    page.shows("#events li", re.compile("Link b.c repaired"))
    assert not lab.status().faults
    page.open_panel("Two hosts")
    page.press("Stop ping", "iperf")
    page.shows("#meter-summary", re.compile(r"[1-9][\d.]* [kM]bit/s"))
    page.press("Stop iperf")
    page.shows("#events li", "was stopped")


def test_traffic_shows_its_load_and_drops_on_the_right_direction(view, visit):
    page = visit(view, reduced_motion="no-preference")
    page["[name=rate]"].fill("fast")
    page.press("Start")
    page.shows("#refusal", "give a rate above 0")

    page["[name=pattern]"].select_option("neighbor")
    page["[name=rate]"].fill("30%")
    page.press("Start")
    page.find("a-b")
    page.shows("#part", "1 Mbit/s, a queue of 5 packets")
    forth, back = (page["#part tr"].nth(row).locator("td") for row in (1, 2))
    expect(forth).to_have_text(["a → b", re.compile(r"\((9|10)\d%\)"), ANY, re.compile("^[1-9]")])
    expect(back.nth(1)).to_have_text("0 bit/s (0%)")
    page.shows("#dropped", re.compile("^[1-9]"))
    page.keys("Escape")  # the selection tints the link
    page["#zoom-fit"].focus()
    eventually(lambda: page.paints("a-b", "full"))
    assert not page.paints("b-c", "full")
    page.press("Stop")
    page.shows("#delivered", re.compile("^0 bit/s"))


def test_faults_of_a_command_and_of_the_prompt_reach_the_events_and_the_matrix(lab, view, visit):
    page = visit(view)
    lab.fail("node", "d")
    page.shows("#events li", re.compile(r"Switch d failed.*Rerouted in.*8 pairs are cut", re.S))
    eventually(lambda: page.paints("d", "bad"))
    page.open_panel("All pairs")
    page.press("Probe")
    page.shows("#probe-summary", "12 delivered, 0 lost, 8 cut off")
    page["#cells"].focus()
    page.keys("ArrowRight")
    page.shows("#cell", "delivered in")
    page.keys(*["ArrowRight"] * 4)
    page.shows("#cell", "cut off")
    page.keys("Enter")
    page.shows("#trace", "no path joins them")

    page.press("Repair all")
    page.shows("#events li", "Switch d repaired")
    assert hoplab_process("shell", lab.name, input="link a e down\n").returncode == 0
    page.shows("#events li", re.compile("Link a.e failed"))
    host = lab.status().hosts[1]
    lab.exec(host.name, ["ip", "link", "set", host.interface, "down"], check=True)
    page.shows("#events li", f"Host {host.name} went down")
    page.shows("#dead", "2 parts")


def test_the_keyboard_does_all_and_labels_stay_text(lab, view, visit):
    page = visit(view)
    page.keys("/")
    page.tab.keyboard.type(f"{MARKUP}\n")
    page.shows("#part h2", MARKUP)
    page.keys("l")
    page.shows("#tip", f"Link d\N{EN DASH}{MARKUP}")
    page.keys("x", "Enter")
    page.shows("#events li", f"{MARKUP} failed")
    assert lab.status().faults.links == {(3, 5)}
    assert page["img"].count() == 1  # the logo
    page.find("nowhere")
    page.shows("#refusal", "no switch, host or link is called 'nowhere'")
    overflow = "[...document.querySelectorAll('html, header, footer, aside section')]"
    assert not page.tab.evaluate(f"{overflow}.some(e => e.scrollWidth > e.clientWidth)")


def test_a_lost_connection_is_shown_and_made_again(lab, view, visit):
    page = visit(view)
    page.tab.route("**/state", lambda route: route.abort())
    page.tab.evaluate("import('./store.js').then(store => store.connect())")
    page.shows("#banner", "connection to the view is lost")
    lab.fail("host", 2)
    page.tab.unroute("**/state")
    page.shows("#events li", "failed")
    expect(page["#banner"]).to_be_hidden()
    view.close()
    page.shows("#status", "Reconnecting")


def test_a_read_only_view_of_a_network_too_large_to_draw(lab, visit, monkeypatch):
    monkeypatch.setattr(scene, "MAX_LINKS", 5)
    with hoplab.View(lab.name, read_only=True) as view:
        page = visit(view)
        page.shows("#too-large", "This network has 6 links, and the view draws 5 at most")
        page.find("c")
        page.shows(".rules", "node b")
        assert page["button:visible"].filter(has_text=re.compile("Fail|Start|Repair")).count() == 0


def test_a_users_controller_with_its_log_until_the_lab_ends(visit, tmp_path):
    app = tmp_path / "loud.py"
    app.write_text(
        "from hoplab.controller.apps import learning\n"
        "class Loud(learning.SimpleSwitch13):\n"
        "    def add_flow(self, *arguments):\n"
        f"        print({MARKUP!r}, flush=True)\n"
        "        super().add_flow(*arguments)\n"
    )
    with hoplab.Lab("linear:2", controller=app) as lab, hoplab.View(lab) as view:
        page = visit(view)
        page.choose("Trace")
        page.click("h1", "h2")
        page.shows("#trace", re.compile(r"over 1 link\."))
        assert page.observed_path() == ["s1", "s2"]
        page.open_panel("Log")
        page.shows("#log", "switch 2 has 00:00:00:00:00:01 on port")
        page.shows("#log", MARKUP)
        page.find("s1")
        page.shows(".rules", "00:00:00:00:00:02")
        lab.down()
        page.shows("#banner", "has ended")
        page.press("Fail")
        page.shows("#refusal", "has ended")


def test_a_storm_shows_with_its_cycle_and_its_lost_pairs(visit):
    with hoplab.Lab("ring:3", controller="learning") as lab, hoplab.View(lab) as view:
        page = visit(view)
        page.open_panel("All pairs")
        page.press("Probe")
        page.shows("#events", re.compile(r"to stop a loop.*went round (s\d > ){3}s\d", re.S))
        page.shows("#dead", "1 part")
        page.shows("#probe-summary", re.compile(r"\d delivered, \d lost"))
