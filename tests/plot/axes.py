"""What ends up on matplotlib's axes."""

import io
from xml.etree import ElementTree

import matplotlib
from matplotlib.figure import Figure


def new_axes():
    return Figure().subplots()


def artist(ax, gid):
    (found,) = [child for child in ax.get_children() if child.get_gid() == gid]
    return found


def rendered_texts(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.BytesIO(), format="svg")
    return [text.strip() for text in ElementTree.fromstring(svg.getvalue()).itertext()]


def bars(ax):
    names = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(names, (bar.get_width() for bar in ax.patches), strict=True))
