from ptanoise.figures.palette import COLOURS, distinct_colours
from ptanoise.presets import shipped, with_own_parts


def test_the_largest_published_model_has_a_colour_for_each_process():
    model = with_own_parts(shipped()["ppta-dr3"], "ppta-dr3", "J0437-4715").model
    colours = distinct_colours({gp.name: gp.role for gp in model.gps})
    assert len(set(colours.values())) == len(model.gps) == 12
    assert (colours["red_noise"], colours["dm_gp"]) == (COLOURS["achromatic"], COLOURS["dm"])
