"""Reports, pictures, recordings and exports. They read a policy or a folder."""
