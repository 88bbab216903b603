import sys

from choicelab.analysis import compare, fit, load, parameters

trials = load(sys.argv[1])
print(trials.groupby("condition")[["correct", "rt"]].mean())

fits = fit(trials, ["constant", "weibull"])
print(compare(fits).query("criterion == 'bic'")[["model", "wins", "protected_exceedance"]])

heights = parameters(fits).query("model == 'constant' and parameter == 'height_easy'")
print(f"Mean easy threshold: {heights['estimate'].mean():.0f} px")
