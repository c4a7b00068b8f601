"""What we rely on in Panel, shown without a browser."""

import panel_material_ui as pmui
import pytest
from bokeh.document import Document
from bokeh.document.events import MessageSentEvent
from panel.models.esm import DataEvent

from ptanoise.dashboard.uploader import Uploader


def rendered(component):
    document = Document()
    model = component.get_root(document)
    document.add_root(model)
    return document, model


@pytest.mark.parametrize("icon", ["logo", "favicon", "apple_touch_icon"])
def test_a_browser_cannot_choose_the_file_of_a_pages_icon(icon, tmp_path):
    """The page would read the file, and send it back."""
    page, private = pmui.Page(), tmp_path / "private.svg"
    private.write_text("<svg/>")
    _, model = rendered(page)
    model.data.update(sidebar_width=123, **{icon: str(private)})
    assert page.sidebar_width == 123
    assert getattr(page, icon) is None


def test_a_components_messages_go_both_ways():
    """Through `_handle_msg` and `_send_msg`, which Panel offers to subclasses."""
    errors, events = [], []
    uploader = Uploader(print, errors.append, limit=10)
    document, model = rendered(uploader)
    document.on_change(lambda event: events.append(event))
    document.callbacks.trigger_event(DataEvent(model, {"step": "begin", "size": 11}))
    assert "too large" in str(errors[0])
    sent = [event.msg_data.data for event in events if isinstance(event, MessageSentEvent)]
    assert sent == [{"accepted": False}]
