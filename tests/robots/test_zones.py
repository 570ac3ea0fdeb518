import os
import subprocess
import sys


def test_a_named_zone_is_right_on_a_system_that_has_none():
    program = (
        "from crawler.robots import RobotsTxt\n"
        "print(*RobotsTxt('User-agent: *\\nVisit-time: 0100-0500 Asia/Kolkata').for_agent('bot').pace.visit_times)"
    )
    said = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONTZPATH": ""}, text=True)
    assert said == "19:30-23:30\n"
