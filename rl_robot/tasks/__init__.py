"""Ball-in-cup: sensing, tracking, judging, rewards and the Gymnasium environment."""
