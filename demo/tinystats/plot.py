"""Charts for the terminal. No task owns this file yet."""


def sparkline(values):
    top = max(values)
    return "".join("▁▂▃▄▅▆▇█"[round(value / top * 7)] for value in values)
