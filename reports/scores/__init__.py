"""The numbers that a report is made from: runs, their groups, and their means."""
