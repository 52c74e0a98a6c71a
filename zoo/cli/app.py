"""The Typer application, with every command registered."""

import typer

from zoo.cli import (
    ablate,
    convert,
    demo,
    detect,
    eval_detect,
    eval_mot,
    eval_sot,
    export,
    follow,
    locate,
    models,
    profile,
    review,
    serve,
    setup_sophgo,
    simulate,
    track,
    train,
    tune,
)

app = typer.Typer(
    help="A model zoo for drone vision.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate = typer.Typer(help="Score and compare results against labels.", no_args_is_help=True)
app.add_typer(evaluate, name="eval")
tuning = typer.Typer(help="Fit a tracker's settings to labelled clips.", no_args_is_help=True)
app.add_typer(tuning, name="tune")

_HYDRA_PARSES = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command(context_settings=_HYDRA_PARSES, add_help_option=False)(train.train)
app.command()(ablate.ablate)
app.command()(export.export)
app.command()(setup_sophgo.setup_sophgo)
app.command()(follow.follow)
app.command()(track.track)
app.command()(detect.detect)
app.command()(convert.convert)
app.command()(review.review)
app.command()(serve.serve)
app.command()(locate.locate)
app.command()(simulate.simulate)
evaluate.command()(eval_mot.mot)
evaluate.command()(eval_detect.detect)
evaluate.command()(eval_sot.sot)
tuning.command()(tune.mot)
tuning.command()(tune.sot)
app.command()(profile.profile)
app.command()(models.models)
app.command()(demo.demo)
