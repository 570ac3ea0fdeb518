"""robots.txt and page directives, with no I/O."""

from crawler.robots.pace import Pace
from crawler.robots.parse import AgentRules, RobotsTxt, Verdict

__all__ = ["AgentRules", "Pace", "RobotsTxt", "Verdict"]
