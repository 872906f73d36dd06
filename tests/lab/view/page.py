"""The view's page, as a user works it."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"

_PLACE = """async (name) => {
    const {map} = await import("./main.js");
    const [x, y] = map.onScreen(map.network.find(name));
    return {x, y};
}"""
_PIXELS = """async ([name, colour]) => {
    const {map} = await import("./main.js");
    const [x, y] = map.onScreen(map.network.find(name));
    const context = new OffscreenCanvas(40, 40).getContext("2d");
    for (const layer of document.querySelectorAll("#map canvas")) {
        context.drawImage(layer, 20 - Math.round(x), 20 - Math.round(y));
    }
    context.fillStyle = colour === "full" ? map.colours.ramp.at(-1) : map.colours[colour];
    context.fillRect(0, 0, 1, 1);
    const [wanted, ...pixels] = new Uint32Array(context.getImageData(0, 0, 40, 40).data.buffer);
    return pixels.includes(wanted);
}"""


class Page:
    def __init__(self, browser, url, reduced_motion):
        size = {"width": 1024, "height": 700}
        self.tab = tab = browser.new_page(viewport=size, reduced_motion=reduced_motion)
        self.troubles = troubles = []
        tab.on("pageerror", lambda error: troubles.append(error.stack))
        tab.on("request", lambda sent: sent.url.startswith(url) or troubles.append(sent.url))
        tab.goto(url)
        self.shows("#status", "Live")

    def __getitem__(self, selector):
        return self.tab.locator(selector)

    def shows(self, selector, text):
        expect(self[selector].first).to_contain_text(text, use_inner_text=True)

    def paints(self, part, colour):
        """Whether the map has a colour of the style sheet, or that of `full` load, at a part."""
        return self.tab.evaluate(_PIXELS, [part, colour])

    def click(self, *parts):
        for part in parts:
            self["#map"].click(position=self.tab.evaluate(_PLACE, part))

    def press(self, *names):
        for name in names:
            self.tab.get_by_role("button", name=name, exact=True).click()

    def open_panel(self, name):
        self.tab.get_by_role("tab", name=name).click()

    def choose(self, tool):
        self["#tools"].get_by_text(tool).click()

    def keys(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def find(self, name):
        self["#find input"].fill(name)
        self.keys("Enter")

    def observed_path(self):
        return self["#hops button"].all_inner_texts()
