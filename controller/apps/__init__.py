"""Users' own controllers: Ryu and os-ken apps, run unedited."""
