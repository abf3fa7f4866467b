"""The Team page: the candidates of the team store."""
