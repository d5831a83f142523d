"""What are the clusters, and do they hold in new data?"""
