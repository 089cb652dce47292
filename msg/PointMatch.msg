bool accepted
