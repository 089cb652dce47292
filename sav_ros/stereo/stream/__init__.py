"""The stream model: a classical first match, refined by a small recurrent network."""
